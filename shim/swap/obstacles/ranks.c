#include "shim/swap/obstacles/internal.h"

#include "shim/budget/budget.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>

/* Only its owner can open this file, and unlike `mem`, it asks nothing of Yama. */
#define MARK_FILE "/personality"
/* For a descriptor to come free. */
#define PATIENCE_NS (2 * SECOND_NS)

/* A mark is a lock on one byte, whose offset is the launch's key and then a rank on this host. */
enum { RANK_BITS = 12 };

_Static_assert(LAUNCH_MOST_RANKS <= 1 << RANK_BITS, "a mark has room for every rank");

enum company {
    COMPANY_UNKNOWN, /* MPI_Init() has not returned */
    COMPANY_NONE,    /* no other rank runs on this host */
    COMPANY_MARKED,  /* all the others were found */
    COMPANY_STRANGE  /* a rank may lack the gate */
};

static struct {
    _Atomic enum company company;
    atomic_bool was_launched; /* beside other ranks, on any host */
    atomic_bool has_left;
    struct launch_place place;
    off_t first_byte;
    struct descriptor mark;
} ranks;

/* By rank. It is 0 for this one, and for any that was not found or has ended. */
static _Atomic pid_t peers[LAUNCH_MOST_RANKS];

static long open_mark_file(pid_t process)
{
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/", (uint64_t)process);
    kernel_path_append(path, MARK_FILE);
    return RAW(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

/* -1 unless the process has a mark of this launch. */
static int64_t marked_rank(pid_t process)
{
    const long fd = open_mark_file(process);
    if (fd < 0)
        return -1;
    struct flock found = {
        .l_type = F_WRLCK, .l_start = ranks.first_byte, .l_len = ranks.place.ranks};
    const bool is_marked =
        RAW(SYS_fcntl, fd, F_OFD_GETLK, &found) == 0 && found.l_type != F_UNLCK && found.l_len == 1;
    RAW(SYS_close, fd);
    return is_marked ? found.l_start - ranks.first_byte : -1;
}

static void set_mark(short kind)
{
    const struct flock mark = {
        .l_type = kind, .l_start = ranks.first_byte + ranks.place.rank, .l_len = 1};
    RAW(SYS_fcntl, descriptor_get(&ranks.mark), F_OFD_SETLK, &mark);
}

/* If /proc is that of another namespace, the number of a process does not lead to its gate. */
static bool proc_has_our_numbers(void)
{
    char name[16] = "";
    RAW(SYS_readlinkat, AT_FDCWD, "/proc/self", name, sizeof name - 1);
    return kernel_number(name) == (uint64_t)RAW(SYS_getpid);
}

void ranks_look(void)
{
    if (ranks.company == COMPANY_UNKNOWN && ranks.place.ranks == 0 && launch_has_peers())
        ranks.was_launched = true;
}

void ranks_before_init(void)
{
    ranks_look();
    ranks.place = ranks.was_launched ? launch_place() : (struct launch_place){.ranks = 1};
    const uint64_t key = ranks.place.ranks > 1 ? launch_digest() : 0;
    if (key == 0 || !proc_has_our_numbers())
        return;
    ranks.first_byte = (off_t)(key >> (RANK_BITS + 2) << RANK_BITS);
    ranks.mark = descriptor_keep((int)open_mark_file((pid_t)RAW(SYS_getpid)));
    set_mark(F_RDLCK);
}

static void call_process(long process, void *argument)
{
    uint32_t *missing = argument;
    const int64_t rank = *missing > 0 ? marked_rank((pid_t)process) : -1;
    if (rank >= 0 && rank != ranks.place.rank && atomic_exchange(&peers[rank], (pid_t)process) == 0)
        --*missing;
}

static bool roll_is_complete(void)
{
    const long folder = ranks.mark.open
                            ? RAW(SYS_openat, AT_FDCWD, "/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC)
                            : -1;
    if (folder < 0)
        return false;
    uint32_t missing = ranks.place.ranks - 1;
    kernel_folder_numbers(folder, call_process, &missing);
    RAW(SYS_close, folder);
    return missing == 0;
}

void ranks_after_init(void)
{
    const enum company company = ranks.place.ranks == 1 ? COMPANY_NONE
                                 : roll_is_complete()   ? COMPANY_MARKED
                                                        : COMPANY_STRANGE;
    atomic_compare_exchange_strong(&ranks.company, &(enum company){COMPANY_UNKNOWN}, company);
}

static void await_end_of_pause(pid_t peer, uint64_t end_ns)
{
    long gate = write_gate_enter(peer);
    for (; (gate == -EMFILE || gate == -ENFILE) && raw_now_ns() < end_ns;
         gate = write_gate_enter(peer))
        RAW(SYS_nanosleep, &(struct timespec){.tv_nsec = MILLISECOND_NS});
    write_gate_exit(gate);
}

/* A helper looks at the marks with its gate shut. So it sees that ours has gone, or we wait. */
void ranks_leave(void)
{
    if (ranks.first_byte == 0 || ranks.has_left)
        return;
    const int saved_errno = errno;
    set_mark(F_UNLCK); /* closing would not be enough while a forked child has the file */
    static atomic_flag is_closed = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_closed))
        descriptor_close(&ranks.mark);
    const uint64_t end_ns = raw_now_ns() + PATIENCE_NS;
    for (uint32_t rank = 0; rank < ranks.place.ranks; rank++)
        await_end_of_pause(peers[rank], end_ns);
    ranks.has_left = true;
    errno = saved_errno;
}

void ranks_note_ungated_write(pid_t target)
{
    for (uint32_t rank = 0; target > 0 && rank < ranks.place.ranks; rank++)
        if (peers[rank] == target)
            ranks_leave();
}

void ranks_note_strangers(void)
{
    ranks.company = COMPANY_STRANGE;
    ranks_leave();
}

bool ranks_are_unknown(void)
{
    return ranks.place.ranks == 0 && ranks.company == COMPANY_UNKNOWN;
}

/* A process loses its locks only once it is on its way out. */
static bool has_ended(pid_t process)
{
    char folder[KERNEL_PATH_BYTES];
    struct task_stat stat = {0};
    kernel_path_with_number(folder, "/proc/", (uint64_t)process);
    kernel_file_lines_here((struct kernel_file){folder, "/stat"}, kernel_take_stat, &stat);
    return (stat.flags != UNBOUNDED && (stat.flags & TASK_IS_EXITING)) ||
           RAW(SYS_kill, process, 0) == -ESRCH;
}

static bool peers_keep_their_marks(void)
{
    for (uint32_t rank = 0; rank < ranks.place.ranks; rank++) {
        const pid_t peer = peers[rank];
        if (peer == 0 || marked_rank(peer) == rank)
            continue;
        if (!has_ended(peer))
            return false;
        peers[rank] = 0;
    }
    return true;
}

bool ranks_can_write(void)
{
    const enum company company = ranks.company;
    return company == COMPANY_UNKNOWN ? ranks.was_launched : company != COMPANY_NONE;
}

enum pause_obstacle ranks_obstacle(void)
{
    if (settings()->pause == PAUSE_ON || !ranks_can_write())
        return OBSTACLE_NONE;
    const enum company company = ranks.company;
    if (company == COMPANY_UNKNOWN)
        return OBSTACLE_MPI_INIT;
    return company == COMPANY_MARKED && peers_keep_their_marks() ? OBSTACLE_NONE : OBSTACLE_MPI;
}

/* The other ranks know only the parent. A child that is born earlier may yet become the rank. */
void ranks_after_fork_in_child(void)
{
    if (ranks.company == COMPANY_UNKNOWN)
        return;
    descriptor_close(&ranks.mark);
    ranks.company = COMPANY_NONE;
    ranks.place.ranks = 1;
    ranks.first_byte = 0;
}
