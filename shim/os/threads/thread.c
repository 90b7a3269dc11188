#include "shim/os/threads/threads.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAMES_BYTES (128 * KIB)
/* glibc puts the program's thread-local variables at the top of every stack. */
#define LEAST_TOP_BYTES (128 * KIB)
#define MOST_TOP_BYTES (8 * MIB)
/* How long a thread may take to begin, or to be gone. */
#define SETTLING_NS (100 * MILLISECOND_NS)

enum { SHORT_SLICE_NS = 100000, LISTED_MOST = 256 };

struct thread_counts thread_counts;
static atomic_uint started_count;
/* glibc still lists the parent's threads, by records that lie in their stacks. */
static bool is_bare_child;
static _Thread_local bool is_ours;
static _Atomic pid_t listed[LISTED_MOST];

/* Changes the first entry that is `from`. A thread that finds no place passes for the program's. */
static void relist(pid_t from, pid_t to)
{
    for (size_t i = 0; i < LISTED_MOST; i++)
        if (atomic_compare_exchange_strong(&listed[i], &(pid_t){from}, to))
            return;
}

bool thread_is_ours(pid_t tid)
{
    for (size_t i = 0; i < LISTED_MOST; i++)
        if (listed[i] == tid)
            return true;
    return false;
}

bool thread_is_ours_here(void)
{
    return is_ours;
}

/* Our threads work in short bursts. Since Linux 6.12, a short slice lets them in at once. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = SHORT_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *thread_main(void *argument)
{
    struct thread *thread = argument;
    is_ours = true;
    reentry_guard_for_good();
    thread_counts.running++;
    const pid_t tid = (pid_t)RAW(SYS_gettid);
    thread->tid = tid;
    relist(0, tid);
    RAW(SYS_prctl, PR_SET_NAME, thread->name);
    ask_for_short_slices();
    if (!thread->opens_nothing)
        private_fd_serve_this_thread();
    thread->run(thread->argument);
    relist(tid, 0);
    thread_counts.running--;
    thread_counts.endings++;
    return NULL;
}

static void drop_stack(struct thread *thread)
{
    pages_unmap(thread->stack, thread->stack_bytes);
    thread->stack = NULL;
}

/*
 * glibc is told only of the stack's top, and refuses it with EINVAL if the thread-local variables
 * don't fit there. So our frames always have the rest. Returns 0 or an errno value.
 */
static int create_on_own_stack(struct thread *thread, size_t top_bytes)
{
    const size_t below_bytes = page_bytes() + FRAMES_BYTES;
    if (!is_bare_child)
        drop_stack(thread); /* a forked child has its parent's */
    thread->stack_bytes = below_bytes + top_bytes;
    thread->stack = pages_map(thread->stack_bytes);
    if (!thread->stack)
        return ENOMEM;
    RAW(SYS_mprotect, thread->stack, page_bytes(), PROT_NONE);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = pthread_attr_setstack(&attributes, thread->stack + below_bytes, top_bytes);
    error = error ? error : pthread_create(&thread->id, &attributes, thread_main, thread);
    pthread_attr_destroy(&attributes);
    if (error)
        drop_stack(thread);
    return error;
}

static bool create(struct thread *thread)
{
    int error = EINVAL;
    for (size_t bytes = LEAST_TOP_BYTES; error == EINVAL && bytes <= MOST_TOP_BYTES; bytes *= 2)
        error = create_on_own_stack(thread, bytes);
    return error == 0 || pthread_create(&thread->id, NULL, thread_main, thread) == 0;
}

bool thread_start(struct thread *thread)
{
    sigset_t all;
    sigset_t mask;
    if (!thread->opens_nothing && !private_fd_add_user())
        return false;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    const bool started = create(thread);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    started_count += started;
    if (!started && !thread->opens_nothing)
        private_fd_remove_user();
    return started;
}

void thread_join(struct thread *thread)
{
    pthread_join(thread->id, NULL);
    const long pid = RAW(SYS_getpid);
    const uint64_t end_ns = clock_now_ns() + SETTLING_NS;
    while (RAW(SYS_tgkill, pid, thread->tid, 0) == 0 && clock_now_ns() < end_ns)
        clock_sleep_ns(MILLISECOND_NS / 50);
    started_count--;
    drop_stack(thread);
    if (!thread->opens_nothing)
        private_fd_remove_user();
}

void thread_abandon(const struct thread *thread)
{
    if (!thread->opens_nothing)
        private_fd_remove_user();
}

struct census {
    bool main_has_left; /* it then stays in the count, as a zombie */
    uint64_t threads;
};

static bool take_census_line(char *line, void *argument)
{
    static const char state[] = "State:\t";
    static const char threads[] = "Threads:";
    struct census *census = argument;
    if (strncmp(line, state, sizeof state - 1) == 0)
        census->main_has_left = line[sizeof state - 1] == 'Z';
    if (strncmp(line, threads, sizeof threads - 1) == 0)
        census->threads = kernel_number(line + sizeof threads - 1);
    return census->threads == UNBOUNDED;
}

/* UNBOUNDED without /proc. Otherwise it may be too high, and is never too low. */
static uint64_t programs_threads(bool *main_has_left)
{
    struct census census;
    unsigned ours = 0;
    do {
        ours = thread_counts.running;
        census = (struct census){.threads = UNBOUNDED};
        private_fd_status_lines(take_census_line, &census);
    } while (ours != thread_counts.running);
    *main_has_left = census.main_has_left;
    return bound_less(census.threads, (uint64_t)ours + census.main_has_left);
}

bool thread_only_ours_remain(void)
{
    bool main_has_left = false;
    return programs_threads(&main_has_left) == 0 && main_has_left;
}

unsigned thread_started_count(void)
{
    return started_count;
}

bool thread_is_programs_only(void)
{
    /* One of ours that has only just started would pass for the program's. */
    const uint64_t end_ns = clock_now_ns() + SETTLING_NS;
    while (thread_counts.running < started_count && clock_now_ns() < end_ns)
        clock_sleep_ns(MILLISECOND_NS / 50);
    const uint64_t count = programs_threads(&(bool){false});
    return count == 1 || (count == UNBOUNDED && !thread_counts.program_has_started_one);
}

bool thread_program_has_started_one(void)
{
    return thread_counts.program_has_started_one;
}

void thread_note_programs(void)
{
    thread_counts.program_has_started_one = true;
}

void thread_forget_ours(void)
{
    thread_counts.running = 0;
}

void thread_after_fork_in_child(bool is_bare)
{
    is_bare_child = is_bare;
    thread_forget_ours();
    started_count = 0;
    thread_counts.program_has_started_one = false;
    for (size_t i = 0; i < LISTED_MOST; i++)
        listed[i] = 0;
    private_fd_after_fork_in_child();
    services_after_fork_in_child();
    reentry_guard_after_fork_in_child();
}
