#include "shim/os/thread.h"

#include "shim/os/kernel_file.h"
#include "shim/os/private_fd_thread.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 512 * 1024, SHORT_SLICE_NS = 100000, LISTED_MOST = 256 };

static atomic_long running;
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
    const struct thread *thread = argument;
    atomic_fetch_add(&running, 1);
    const pid_t tid = (pid_t)syscall(SYS_gettid);
    relist(0, tid);
    prctl(PR_SET_NAME, thread->name);
    ask_for_short_slices();
    const bool opens_files = !thread->opens_nothing;
    if (opens_files)
        private_fd_serve_this_thread();
    thread->run(thread->argument);
    if (opens_files)
        private_fd_remove_user();
    relist(tid, 0);
    atomic_fetch_sub(&running, 1);
    return NULL;
}

bool thread_start(struct thread *thread)
{
    sigset_t all;
    sigset_t mask;
    pthread_attr_t small_stack;
    if (!thread->opens_nothing)
        private_fd_add_user();
    sigfillset(&all);
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    /* A program's thread-local arrays come out of every stack, and may not fit a small one. */
    const bool started = pthread_create(&thread->id, &small_stack, thread_main, thread) == 0 ||
                         pthread_create(&thread->id, NULL, thread_main, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_attr_destroy(&small_stack);
    if (!started && !thread->opens_nothing)
        private_fd_remove_user();
    return started;
}

void thread_join(struct thread *thread)
{
    pthread_join(thread->id, NULL);
}

/* Sets the count only if the main thread has left. It then stays in the count, as a zombie. */
static bool take_thread_count(char *line, void *count)
{
    static const char state[] = "State:\t";
    static const char threads[] = "Threads:";
    if (strncmp(line, state, sizeof state - 1) == 0)
        return line[sizeof state - 1] == 'Z';
    if (strncmp(line, threads, sizeof threads - 1) == 0)
        *(uint64_t *)count = kernel_number(line + sizeof threads - 1);
    return true;
}

bool thread_only_ours_remain(void)
{
    const long ours = atomic_load(&running);
    uint64_t count = UINT64_MAX;
    kernel_file_lines((struct kernel_file){"/proc/self", "/status"}, take_thread_count, &count);
    return count <= (uint64_t)ours + 1 && ours == atomic_load(&running);
}

bool thread_is_programs_only(void)
{
    uint64_t count = UINT64_MAX;
    const long ours = atomic_load(&running);
    kernel_file_fields((struct kernel_file){"/proc/self", "/status"},
                       (const struct kernel_field[]){{"Threads", &count}, {0}});
    return count <= (uint64_t)ours + 1 && ours == atomic_load(&running);
}

void thread_after_fork_in_child(void)
{
    atomic_store(&running, 0);
    for (size_t i = 0; i < LISTED_MOST; i++)
        listed[i] = 0;
    private_fd_after_fork_in_child();
}
