/* Processes and devices that a pause does not stop, and that can write to the program's memory. */
#include "pressure.h"

#include <dlfcn.h>
#include <linux/io_uring.h>
#include <pty.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define BYTES (4 * MIB)
#define STACK_BYTES (256 * KIB)

enum { PAGES = BYTES / PAGE };

static const char *variant;

static struct {
    atomic_bool must_stop;
    atomic_bool is_open;
    atomic_size_t writes;
    _Atomic pid_t target;
} * shared;

static bool is_variant(const char *name)
{
    return strcmp(variant, name) == 0;
}

static char *mapped_shared(size_t bytes)
{
    return mmap(NULL, bytes, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

/* Each write sets a new byte, in one page after another. */
static char *place_of(char *box, size_t write)
{
    return box + write % PAGES * PAGE + write / PAGES;
}

static void check_writes(char *box)
{
    CHECK(shared->writes > 0);
    for (size_t write = 0; write < shared->writes; write++)
        CHECK(*place_of(box, write) == 1);
}

static ssize_t write_byte(pid_t target, int memory, char *place)
{
    char one = 1;
    const struct iovec local = {&one, 1}, remote = {place, 1};
    if (is_variant("pwrite"))
        return pwrite(memory, &one, 1, (off_t)place);
    if (is_variant("pwritev"))
        return pwritev(memory, &local, 1, (off_t)place);
    if (is_variant("fseek")) {
        static FILE *file;
        if (!file)
            CHECK((file = fdopen(memory, "w")) && setvbuf(file, NULL, _IONBF, 0) == 0);
        return fseek(file, (long)place, SEEK_SET) != 0 ? -1 : (ssize_t)fwrite(&one, 1, 1, file);
    }
    if (is_variant("lseek"))
        return lseek(memory, (off_t)place, SEEK_SET) < 0 ? -1 : write(memory, &one, 1);
    return is_variant("syscall") ? syscall(SYS_process_vm_writev, target, &local, 1, &remote, 1, 0)
                                 : process_vm_writev(target, &local, 1, &remote, 1, 0);
}

static void *offer_thread(void *unused)
{
    shared->target = gettid();
    while (!shared->must_stop)
        sleep_ms(5);
    return unused;
}

static int open_unseen(const char *path)
{
    long result = SYS_open;
    __asm__ volatile("syscall" : "+a"(result) : "D"(path), "S"(O_WRONLY) : "rcx", "r11", "memory");
    return (int)result;
}

static bool uses_vectors(void)
{
    return is_variant("libc") || is_variant("syscall") || is_variant("thread");
}

static void is_written_by_child(void)
{
    char *box = memset(mapped(BYTES), 0, BYTES);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    shared->target = is_variant("thread") ? 0 : getpid();
    if (is_variant("thread"))
        start_thread(offer_thread, NULL);
    while (shared->target == 0)
        sleep_ms(1);
    const pid_t child = fork();
    if (child == 0) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/mem", shared->target);
        const int memory = uses_vectors() ? -1 : open_unseen(path);
        CHECK(munmap(box, BYTES) == 0);
        for (; !shared->must_stop && shared->writes < BYTES; shared->writes++)
            CHECK(write_byte(shared->target, memory, place_of(box, shared->writes)) == 1 ||
                  shared->must_stop);
        _exit(0);
    }
    while (shared->writes == 0)
        sleep_ms(1);
    for (int i = 0; i < 3 || (uses_vectors() && swapped_bytes(box, BYTES) == 0); i++) {
        CHECK(i < 40);
        press();
    }
    shared->must_stop = true;
    CHECK(succeeds(child));
    shared->writes -= is_variant("thread"); /* it may have gone before the last write */
    check_writes(box);
    be_paused();
}

static void *be_written_without_leader(void *unused)
{
    char *box = memset(mapped(BYTES), 0, BYTES);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    const pid_t target = gettid(), child = fork();
    if (child == 0) {
        CHECK(munmap(box, BYTES) == 0);
        for (; !shared->must_stop && shared->writes < BYTES; shared->writes++)
            CHECK(write_byte(target, -1, place_of(box, shared->writes)) == 1);
        _exit(0);
    }
    while (shared->writes == 0)
        sleep_ms(1);
    for (int i = 0; i < 6; i++)
        press();
    shared->must_stop = true;
    CHECK(succeeds(child));
    check_writes(box);
    be_paused();
    exit(0);
    return unused;
}

static void is_written_after_first_thread(void)
{
    start_thread(be_written_without_leader, NULL);
    pthread_exit(NULL);
}

int __open_2(const char *path, int flags);

/* The thread's file, unless the variant is about another. */
static int open_memory(void)
{
    char path[64];
    if (is_variant("task") || is_variant("ended_task"))
        snprintf(path, sizeof path, "/proc/%d/task/%d/mem", getppid(), shared->target);
    else
        snprintf(path, sizeof path, "/proc/%d/mem", is_variant("pid") ? getppid() : shared->target);
    if (is_variant("fopen") || is_variant("freopen")) {
        FILE *file = is_variant("fopen") ? fopen(path, "r+") : freopen(path, "w", stdin);
        return file ? fileno(file) : -1;
    }
    if (is_variant("alias")) {
        const int place = open(path, O_PATH);
        snprintf(path, sizeof path, "/proc/self/fd/%d", place);
    }
    return is_variant("openat")      ? openat(AT_FDCWD, path, O_RDWR)
           : is_variant("creat")     ? creat(path, 0600)
           : is_variant("fortified") ? __open_2(path, O_WRONLY)
           : is_variant("syscall")   ? (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY)
           : is_variant("unseen")    ? open_unseen(path)
                                     : open(path, O_WRONLY);
}

static void *offer_thread_briefly(void *unused)
{
    shared->target = gettid();
    while (!shared->is_open)
        sleep_ms(1);
    return unused;
}

static void await_end_of_thread(void)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d", getppid(), shared->target);
    shared->is_open = true;
    while (access(path, F_OK) == 0)
        sleep_ms(1);
}

/* A write can be lost only in a pause that replaces pages, so there must be none. */
static void is_open_to_child(void)
{
    const bool is_high = is_variant("unseen");
    char *box = mmap(NULL, BYTES, READ_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (is_high ? 0 : MAP_32BIT), -1, 0);
    CHECK(box != MAP_FAILED);
    memset(box, 0, BYTES);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    const bool thread_ends = is_variant("ended_task") || is_variant("ended_tid");
    start_thread(thread_ends ? offer_thread_briefly : offer_thread, NULL);
    while (shared->target == 0)
        sleep_ms(1);
    const pid_t child = fork();
    if (child == 0) {
        const int memory = open_memory();
        if (thread_ends)
            await_end_of_thread();
        CHECK(munmap(box, BYTES) == 0);
        CHECK((is_high ? syscall(SYS_pwrite64, memory, "\1", 1, box)
                       : pwrite(memory, "\1", 1, (off_t)box)) == 1);
        shared->writes++;
        offer_thread(NULL);
        _exit(0);
    }
    while (shared->writes == 0)
        sleep_ms(1);
    press();
    press();
    const size_t bytes = swapped_bytes(box, BYTES);
    shared->must_stop = true;
    CHECK(succeeds(child) && bytes == 0);
    press_out(box, BYTES);
    check_writes(box);
}

static void has_lowest_addresses(void)
{
    char *lowest = mmap((void *)MIB, MIB, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    need(lowest == (char *)MIB);
    press_out(fill(lowest, MIB, 1), MIB);
    CHECK(holds(lowest, MIB, 1));
}

static void uses_ordinary_files(void)
{
    const int fd = open("long", O_WRONLY | O_CREAT, 0600);
    for (int i = 0; i < 1000; i++)
        CHECK(pwrite(fd, "", 1, 8 * MIB) == 1 && close(open("long", O_RDONLY)) == 0);
}

/* Julia writes its machine code in this way. */
static void writes_to_own_file(void)
{
    CHECK(pwrite(open("/proc/self/mem", O_RDWR), "", 1, (off_t)mapped(PAGE)) == 1);
    be_paused();
}

static int write_as_sharer(void *box)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (; !shared->must_stop && shared->writes < BYTES; shared->writes++) {
        *place_of(box, shared->writes) = 1;
        if (shared->writes % 64 == 0)
            sched_yield();
    }
    while (!shared->must_stop)
        sched_yield();
    if (is_variant("exec"))
        execl("/bin/sleep", "sleep", "60", NULL);
    return 0;
}

static void shares_memory(void)
{
    char *box = memset(mapped(BYTES), 0, BYTES);
    const pid_t child =
        clone(write_as_sharer, mapped_shared(STACK_BYTES) + STACK_BYTES, CLONE_VM | SIGCHLD, box);
    CHECK(child > 0);
    press();
    press();
    CHECK(swapped_bytes(box, BYTES) == 0);
    sleep_ms(150);
    if (is_variant("stays")) {
        CHECK(kill(child, SIGKILL) == 0);
        _exit(0);
    }
    shared->must_stop = true;
    CHECK(!is_variant("reaped") || succeeds(child));
    press_out(box, BYTES);
    check_writes(box);
    CHECK(is_variant("reaped") || kill(child, SIGKILL) == 0);
}

static void cannot_restore_beside_sharer(void)
{
    char *box = memset(mapped(BYTES), 0, BYTES);
    char *data = swapped(BYTES, 1);
    press_out(box, BYTES);
    const pid_t child =
        clone(write_as_sharer, mapped_shared(STACK_BYTES) + STACK_BYTES, CLONE_VM | SIGCHLD, box);
    CHECK(child > 0);
    while (shared->writes == 0)
        sleep_ms(1);
    void *library = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    CHECK(library && holds(data, BYTES, 1));
    __typeof__(madvise) *advise = dlsym(library, "madvise");
    CHECK(advise(data, BYTES, MADV_DONTNEED) == 0 && is_zero(data, BYTES));
    shared->must_stop = true;
    CHECK(succeeds(child) && swapped_bytes(box, BYTES) > 0);
    check_writes(box);
}

static int leave(void *unused)
{
    (void)unused;
    return 0;
}

static void lends_memory(void)
{
    char *stack = mapped(STACK_BYTES) + STACK_BYTES;
    CHECK(succeeds(clone(leave, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL)));
    CHECK(clone(leave, stack, CLONE_VM | CLONE_FS | CLONE_NEWNS, NULL) == -1);
    be_paused();
}

static void press_in_vain(void)
{
    char *data = fill(mapped(BALLAST_BYTES), BALLAST_BYTES, 1);
    sleep_ms(600);
    CHECK(swapped_bytes(data, BALLAST_BYTES) == 0);
}

static void opens_device(void)
{
    need(open(variant, O_RDONLY | O_CLOEXEC) >= 0);
    if (getenv("SPILLWAY_PAUSE"))
        be_paused();
    else
        press_in_vain();
}

static void opens_harmless_devices(void)
{
    int terminal[2];
    CHECK(open("/dev/urandom", O_RDONLY) >= 0 && open("/dev/null", O_RDWR) >= 0);
    CHECK(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, open("/dev/zero", O_RDWR), 0) != MAP_FAILED);
    need(openpty(&terminal[0], &terminal[1], NULL, NULL, NULL) == 0);
    be_paused();
}

/* As liburing does it, and the ring is never mapped. */
static void sets_up_ring_unseen(void)
{
    struct io_uring_params parameters = {0};
    long result = SYS_io_uring_setup;
    __asm__ volatile("syscall" : "+a"(result) : "D"(4), "S"(&parameters) : "rcx", "r11", "memory");
    need(result >= 0);
    press_in_vain();
}

static void *read_directly(void *box)
{
    const char *folder = getenv("SPILLWAY_DIRS");
    CHECK(folder);
    const int file = open(folder, O_TMPFILE | O_RDWR | O_DIRECT, 0600);
    need(file >= 0 && pwrite(file, fill(box, BYTES, 0), BYTES, 0) == BYTES &&
         pwrite(file, fill(box, BYTES, 1), BYTES, BYTES) == BYTES);
    for (uint64_t turn = 0; !shared->must_stop; turn++)
        CHECK(pread(file, box, BYTES, (off_t)(turn % 2 * BYTES)) == BYTES &&
              holds(box, BYTES, turn % 2));
    return NULL;
}

/* A thread does not stop until the disk has finished with its buffer. */
static void reads_past_the_cache(void)
{
    const pthread_t reader = start_thread(read_directly, mapped(BYTES));
    be_paused();
    be_paused();
    shared->must_stop = true;
    join(reader);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(is_written_by_child),
                                                SCENARIO(is_open_to_child),
                                                SCENARIO(has_lowest_addresses),
                                                SCENARIO(uses_ordinary_files),
                                                SCENARIO(writes_to_own_file),
                                                SCENARIO(shares_memory),
                                                SCENARIO(cannot_restore_beside_sharer),
                                                SCENARIO(is_written_after_first_thread),
                                                SCENARIO(lends_memory),
                                                SCENARIO(press_in_vain),
                                                SCENARIO(be_paused),
                                                SCENARIO(opens_device),
                                                SCENARIO(opens_harmless_devices),
                                                SCENARIO(sets_up_ring_unseen),
                                                SCENARIO(reads_past_the_cache),
                                                {0}};
    CHECK(argc == 3);
    variant = argv[2];
    shared = (void *)mapped_shared(PAGE);
    return run_scenario(scenarios, argc, argv);
}
