/*
 * The lowest layer of the library: system calls, clocks, futexes, pages and messages. Nothing here
 * takes a lock of ours, and only variable_set() calls malloc. The helper may use only what goes
 * through RAW() (raw.h), since it has no errno of its own.
 */
#ifndef SPILLWAY_OS_OS_H
#define SPILLWAY_OS_OS_H

#include "planner/common/common.h"
#include "shim/os/raw.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* ---- addresses ---- */
/* What can be told of an address with neither the loader nor a lock. */

/* The linker's names for the start of this object, the end of its code, and the end of its data. */
extern __attribute__((visibility("hidden"))) const char __ehdr_start[], _etext[], _end[];

static inline bool is_our_code(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)_etext;
}

/* Has the kernel read the word as a set of signals, which it does before it rejects the call. */
static inline bool word_is_readable(uintptr_t address)
{
    return address != 0 && RAW(SYS_rt_sigprocmask, -1, address, 0, sizeof(uint64_t)) != -EFAULT;
}

/* Whether `ulimit -v` counts what we map. */
static inline bool addresses_are_limited(void)
{
    struct rlimit addresses;
    return getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY;
}

/* ---- clock ---- */

static inline uint64_t clock_now_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

/* The same clock, for the helper. */
static inline uint64_t raw_now_ns(void)
{
    struct timespec moment = {0};
    RAW(SYS_clock_gettime, CLOCK_MONOTONIC, &moment);
    return (uint64_t)moment.tv_sec * SECOND_NS + (uint64_t)moment.tv_nsec;
}

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / SECOND_NS), .tv_nsec = (long)(ns % SECOND_NS)};
}

static inline void clock_sleep_ns(uint64_t ns)
{
    const struct timespec span = clock_timespec(ns);
    clock_nanosleep(CLOCK_MONOTONIC, 0, &span, NULL);
}

/* ---- futex ---- */
/*
 * A number that threads can wait on. It belongs to the address space, so it reaches the helper too.
 * A semaphore would not do: before glibc 2.30 it can be timed only by the wall clock.
 */

typedef _Atomic uint32_t futex;

/* Wakes all that wait. */
static inline void futex_wake(futex *word)
{
    RAW(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static inline void futex_set(futex *word, uint32_t value)
{
    *word = value;
    futex_wake(word);
}

/* Returns once it is no longer `value`, or after `most_ns`, or at a signal. */
static inline void futex_wait(futex *word, uint32_t value, uint64_t most_ns)
{
    const struct timespec span = clock_timespec(most_ns);
    RAW(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &span);
}

/* A futex can also be a flag that ends one thread's sleep. */
static inline void futex_notify(futex *is_notified)
{
    if (!*is_notified && !atomic_exchange(is_notified, true))
        futex_wake(is_notified);
}

/* Returns at once if the thread has been notified since its last sleep. */
static inline void futex_sleep(futex *is_notified, uint64_t most_ns)
{
    if (!*is_notified)
        futex_wait(is_notified, false, most_ns);
    *is_notified = false;
}

/* ---- text.c ---- */
/* Formatting into a fixed buffer. */

/*
 * Appends to the `length` bytes in `buffer`, cuts off what does not fit, and returns the new
 * length. The result ends with a zero, so both lengths are below `capacity`.
 */
size_t format_append(char *buffer, size_t capacity, size_t length, const char *format,
                     va_list arguments) __attribute__((format(printf, 4, 0)));

/* A text that is built up in parts, and cut off if it outgrows its buffer. */
struct text {
    char bytes[2048];
    size_t length;
};

void text_add(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* ---- message.c ---- */
/* Messages on stderr. They leave errno and signals alone. */

/* Writes "spillway: ", the text and a newline, in one write. */
void message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Writes the bytes as they are. */
void message_write(const char *text, size_t bytes);

#define MESSAGE_ONCE(...)                                                                          \
    do {                                                                                           \
        static atomic_flag said = ATOMIC_FLAG_INIT;                                                \
        if (!atomic_flag_test_and_set(&said))                                                      \
            message(__VA_ARGS__);                                                                  \
    } while (0)

/* The English description of an errno value. */
const char *error_text(int error);

/* ---- names ---- */

/* Our file's name, and its DT_SONAME. */
#define LIBRARY_NAME "libspillway.so"

/* The one that follows our wrapper of it. None does if libc was loaded before us. */
static inline void *function_of_libc(const char *name)
{
    void *const next = dlsym(RTLD_NEXT, name);
    return next ? next : dlsym(RTLD_DEFAULT, name);
}

/* ---- newer_glibc.c ---- */
/* What glibc has gained since 2.28, the oldest that we build with. */

/* "KILL" for SIGKILL. NULL if the signal has no name. */
const char *glibc_signal_name(int signal);

/* In English, whatever the locale. NULL if the number has no meaning. */
const char *glibc_error_description(int error);

/* False if the process has a second thread, or if that can't be told. It may change errno. */
bool glibc_is_single_threaded(void);

/* ---- newer linux ---- */
/*
 * What Linux has gained since 4.18, whose headers are the oldest that we build with. A build made
 * there still uses these on a newer kernel. An older kernel refuses them, and every caller allows
 * for that: see tests/system/test_old_kernel.py.
 */

#ifndef XFS_SUPER_MAGIC
#define XFS_SUPER_MAGIC 0x58465342
#endif

/* System calls this new have one number on all architectures. */
enum {
    SYSCALL_IO_URING_SETUP = 425,
    SYSCALL_IO_URING_ENTER = 426,
    SYSCALL_IO_URING_REGISTER = 427,
    SYSCALL_CLONE3 = 435,
    SYSCALL_CLOSE_RANGE = 436,
    SYSCALL_OPENAT2 = 437,
    SYSCALL_FACCESSAT2 = 439,
    SYSCALL_PROCESS_MADVISE = 440,
    SYSCALL_EPOLL_PWAIT2 = 441
};

/* For madvise(). */
enum {
    ADVICE_COLD = 20,
    ADVICE_PAGE_OUT = 21,
    ADVICE_POPULATE_READ = 22,
    ADVICE_POPULATE_WRITE = 23,
    ADVICE_DONTNEED_LOCKED = 24,
    ADVICE_COLLAPSE = 25,
    ADVICE_INSTALL_GUARDS = 102,
    ADVICE_REMOVE_GUARDS = 103
};

enum {
    CLONE_WITH_PIDFD = 0x1000,       /* CLONE_PIDFD */
    RANGE_UNSHARE = 2,               /* CLOSE_RANGE_UNSHARE */
    REMAP_KEEPS_OLD = 4,             /* MREMAP_DONTUNMAP */
    STATUS_DIRECT_ALIGNMENT = 0x2000 /* STATX_DIOALIGN */
};

/* The start of struct clone_args, for clone3(). */
struct clone_arguments {
    uint64_t flags, pidfd, child_tid, parent_tid, exit_signal, stack, stack_bytes, tls;
};

/* struct statx, of which older headers have the size but not this field. */
struct extended_status {
    uint32_t mask;
    uint32_t earlier_fields[38];
    uint32_t direct_offset_alignment;
    uint64_t later_fields[12];
};

/* ---- pace ---- */
/* Spaces out a periodic task so that it takes only a set part of the time, however long it runs. */

struct pace {
    uint64_t rest_per_work; /* 50 lets it take a fiftieth */
    uint64_t least_rest_ns;
    clockid_t work_clock; /* by which its cost is measured */
    uint64_t next_ns;
};

static inline uint64_t pace_work_ns(const struct pace *pace)
{
    struct timespec now = {0};
    clock_gettime(pace->work_clock, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

static inline void pace_run(struct pace *pace, void (*task)(void))
{
    if (clock_now_ns() < pace->next_ns)
        return;
    const uint64_t before_ns = pace_work_ns(pace);
    task();
    pace->next_ns = clock_now_ns() + pace->least_rest_ns +
                    (pace_work_ns(pace) - before_ns) * pace->rest_per_work;
}

/* ---- pages ---- */
/* Memory for our own tables, straight from the kernel, so that it can be had under a lock. */

static inline size_t page_bytes(void)
{
    return (size_t)getpagesize();
}

/* Zeroed, and resident only where touched. NULL if there is none to be had. */
static inline void *pages_map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    return pages;
}

static inline void pages_unmap(void *start, size_t bytes)
{
    if (start)
        munmap(start, bytes);
}

static inline bool pages_all_zero(const char *start, size_t bytes)
{
    return start[0] == 0 && memcmp(start, start + 1, bytes - 1) == 0;
}

/* madvise() past our wrappers, which would take an eviction for the program's wish for zeroes. */
static inline int pages_advise(void *start, size_t bytes, int advice)
{
    if (advice != MADV_DONTNEED)
        return (int)syscall(SYS_madvise, start, bytes, advice);
    const long error = RAW(SYS_madvise, start, bytes, advice);
    errno = error ? (int)-error : errno;
    return error ? -1 : 0;
}

/* ---- readable.c ---- */
/*
 * Asks the kernel whether memory can be read, once for each page. The answer holds only while
 * nobody unmaps that memory, so the caller needs its own reason to believe that nobody will.
 */

enum { LEAST_PAGE_BYTES = 4096 };

/* Pages that one walk has found readable. It starts as all zeroes. */
struct readable_pages {
    uintptr_t pages[16];
};

bool bytes_are_readable(struct readable_pages *known, uintptr_t start, size_t bytes);

/* The same for a structure, which must also be aligned as a pointer is. */
bool is_readable(struct readable_pages *known, const void *start, size_t bytes);

/* ---- sanitizer ---- */
/*
 * ASan, TSan, MSan and LSan replace the allocator, lay out the address space, and watch every call
 * into libc, ours too. So we withdraw from a program that has one, before anything is done.
 */

/* It calls nothing, and so is safe before the sanitizer has started. */
static inline bool sanitizer_is_present(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return false; /* this build is the one that is being checked */
#else
    extern __attribute__((weak, visibility("default"))) const char __sanitizer_get_allocated_size[];
    // cppcheck-suppress knownConditionTrueFalse ; it is weak
    return __sanitizer_get_allocated_size != 0;
#endif
}

/* ---- variables.c ---- */
/*
 * The environment, reached through `environ` alone. Programs such as bash define their own
 * getenv() and setenv(), which must not be called before their main has run.
 */

/* Names that Spillway sets for its own later processes. They are not options. */

/* Marks the processes of one `spillway run`. */
#define VARIABLE_JOB "SPILLWAY_JOB"
/* That run's folder, for records that nobody asked to keep. */
#define VARIABLE_RUN_FOLDER "SPILLWAY_RUN_FOLDER"
/* The limit of that run's cgroup when it began. */
#define VARIABLE_CGROUP_LIMIT "SPILLWAY_CGROUP_LIMIT"
/* Where the INI file's relative paths start. */
#define VARIABLE_CONFIG_BASE "SPILLWAY_CONFIG_BASE"
/* A digest of the warnings already given. */
#define VARIABLE_WARNED "SPILLWAY_WARNED"

const char *variable_get(const char *name);

/* Not while other threads read the environment. False if one of its small allocations failed. */
bool variable_set(const char *name, const char *value);

/* ---- write_all.c ---- */
/*
 * Writing a whole buffer to a descriptor, with no cancellation point. Each function returns 0 or
 * an errno value, and may change errno.
 */

int write_all(int fd, const char *bytes, size_t count);

/* For use inside the program, which must not get a SIGPIPE or SIGXFSZ from a write of ours. */
int write_all_without_signals(int fd, const char *bytes, size_t count);

#endif
