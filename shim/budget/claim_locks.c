#include "shim/budget/internal.h"

#include "shim/os/threads/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/*
 * The offsets of the file are cut into rows, with a cell for each possible pid. A lock covers the
 * middle byte of its cell, and reaches left by one number and right by the next. Processes of
 * different versions meet here, so this layout is fixed.
 */
enum { ROWS = CLAIM_NUMBERS / 2, PID_BITS = 22, CELL_BITS = 39 };
#define LARGE_GROWTH_BYTES (16 * MIB)
#define PID_COUNT (1 << PID_BITS)
#define HALF_CELL ((off_t)1 << (CELL_BITS - 1))

struct pid_range {
    pid_t first;
    pid_t last;
};

static struct descriptor lock_file;
static atomic_bool is_missed; /* by a thread that can't open it */

/* What was last posted, so that only changes need posting. The pid is 0 if that is not known. */
static struct {
    pid_t pid;
    uint64_t numbers[CLAIM_NUMBERS];
    uint64_t trusted_until_ns; /* the program can drop our locks unseen, by closing the same file */
} posted;

/*
 * Closing any descriptor of a file drops the process's locks on it, so this is one that programs
 * never open. Nobody can write to it, and so nobody can hold a lock that refuses ours.
 */
static void open_lock_file(void)
{
    static _Atomic pid_t opener; /* after a fork, it may be a thread that is gone */
    const pid_t pid = getpid();
    if (atomic_exchange(&opener, pid) == pid)
        return;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    /* A fake tree is a host of its own. */
    const char *path = *snapshot_root() ? snapshot_root() : "/proc/execdomains";
    if (descriptor_get(&lock_file) < 0)
        lock_file = descriptor_keep(open(path, O_RDONLY | O_CLOEXEC));
    pthread_setcancelstate(cancel_state, NULL);
    is_missed = false;
    opener = 0;
}

static int lock_file_descriptor(void)
{
    const int fd = descriptor_get(&lock_file);
    if (fd >= 0)
        return fd;
    posted.pid = 0;
    /* Locks belong to a table of descriptors, so this file can't be opened in a private one. */
    if (private_fd_is_needed())
        is_missed = true;
    else
        open_lock_file();
    return descriptor_get(&lock_file);
}

void claim_locks_open(void)
{
    if (private_fd_is_needed())
        return;
    const int saved_errno = errno;
    open_lock_file();
    errno = saved_errno;
}

void claim_locks_note_growth(uint64_t bytes)
{
    if (is_missed || bytes >= LARGE_GROWTH_BYTES)
        claim_locks_open();
}

static off_t middle_of(size_t row, pid_t pid)
{
    return ((off_t)row * PID_COUNT + pid) * 2 * HALF_CELL + HALF_CELL;
}

static struct flock range(short type, off_t first, off_t last)
{
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = first, .l_len = last - first + 1};
}

static bool set_lock(int fd, struct flock lock)
{
    return fcntl(fd, F_SETLK, &lock) == 0;
}

/* The new lock merges with the old one, and then the excess is cut off. `old` may be NULL. */
static bool post_pair(int fd, off_t middle, const uint64_t pair[2], const uint64_t *old)
{
    const off_t first = middle - (off_t)min_u64(pair[0], CLAIM_NUMBER_MAX);
    const off_t last = middle + (off_t)min_u64(pair[1], CLAIM_NUMBER_MAX);
    const bool grows = !old || pair[0] > old[0] || pair[1] > old[1];
    return (!grows || set_lock(fd, range(F_RDLCK, first, last))) &&
           ((old && pair[0] >= old[0]) ||
            set_lock(fd, range(F_UNLCK, middle - HALF_CELL, first - 1))) &&
           ((old && pair[1] >= old[1]) ||
            set_lock(fd, range(F_UNLCK, last + 1, middle + (HALF_CELL - 1))));
}

bool claim_locks_post(const uint64_t numbers[CLAIM_NUMBERS])
{
    const int fd = lock_file_descriptor();
    const pid_t pid = getpid();
    const bool is_known = posted.pid == pid && clock_now_ns() < posted.trusted_until_ns;
    if (!is_known)
        posted.trusted_until_ns = clock_now_ns() + 20 * MILLISECOND_NS;
    bool is_posted = fd >= 0 && pid < PID_COUNT;
    /* Readers search the first row, so it goes up last. */
    for (size_t row = ROWS; is_posted && row-- > 0;)
        is_posted = post_pair(fd, middle_of(row, pid), &numbers[2 * row],
                              is_known ? &posted.numbers[2 * row] : NULL);
    posted.pid = is_posted ? pid : 0;
    memcpy(posted.numbers, numbers, sizeof posted.numbers);
    return is_posted;
}

/* Any one lock of another process over the middle of a cell in the range. */
static bool find_lock(int fd, size_t row, struct pid_range pids, struct flock *lock)
{
    *lock = range(F_WRLCK, middle_of(row, pids.first), middle_of(row, pids.last));
    return fcntl(fd, F_GETLK, lock) == 0 && lock->l_type != F_UNLCK;
}

/* The kernel names a lock's owner, so no process can speak for another. */
static bool decode(const struct flock *lock, size_t row, pid_t pid, uint64_t pair[2])
{
    pair[0] = (uint64_t)middle_of(row, pid) - (uint64_t)lock->l_start;
    pair[1] = (uint64_t)lock->l_len - 1 - pair[0];
    return lock->l_pid == pid && pair[0] <= CLAIM_NUMBER_MAX && pair[1] <= CLAIM_NUMBER_MAX;
}

static void read_claim(int fd, pid_t pid, struct flock lock, claim_visitor *visit)
{
    uint64_t numbers[CLAIM_NUMBERS];
    for (size_t row = 0; row < ROWS; row++) {
        if (row > 0 && !find_lock(fd, row, (struct pid_range){pid, pid}, &lock))
            return;
        if (!decode(&lock, row, pid, &numbers[2 * row]))
            return;
    }
    visit(pid, numbers);
}

/* The cells of the first row that a lock touches. A length of 0 means "to the end". */
static struct pid_range cells_under(const struct flock *lock, struct pid_range within)
{
    const uint64_t last =
        lock->l_len == 0 ? UINT64_MAX : (uint64_t)(lock->l_start + (lock->l_len - 1));
    return (struct pid_range){
        (pid_t)max_u64((uint64_t)lock->l_start >> CELL_BITS, (uint64_t)within.first),
        (pid_t)min_u64(last >> CELL_BITS, (uint64_t)within.last)};
}

size_t claim_locks_read(claim_visitor *visit)
{
    static struct pid_range unsearched[CLAIMS_MOST + 1];
    const int fd = lock_file_descriptor();
    size_t pending = 0;
    size_t met = 0;
    unsearched[pending++] = (struct pid_range){1, PID_COUNT - 1};
    while (fd >= 0 && pending > 0 && met < CLAIMS_MOST) {
        const struct pid_range pids = unsearched[--pending];
        struct flock lock;
        if (pids.first > pids.last || !find_lock(fd, 0, pids, &lock))
            continue;
        met++;
        const struct pid_range taken = cells_under(&lock, pids);
        read_claim(fd, taken.first, lock, visit);
        unsearched[pending++] = (struct pid_range){pids.first, taken.first - 1};
        unsearched[pending++] = (struct pid_range){taken.last + 1, pids.last};
    }
    return met;
}
