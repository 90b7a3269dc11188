#include "shim/system/thread.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 512 * 1024, FIELDS_FROM_STATE_TO_THREADS = 17, SHORT_SLICE_NS = 100000 };

static atomic_long running;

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
    prctl(PR_SET_NAME, thread->name);
    ask_for_short_slices();
    thread->run(thread->argument);
    atomic_fetch_sub(&running, 1);
    return NULL;
}

bool thread_start(struct thread *thread)
{
    sigset_t all;
    sigset_t mask;
    pthread_attr_t small_stack;
    sigfillset(&all);
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    /* A program's thread-local arrays come out of every stack, and may not fit a small one. */
    const bool started = pthread_create(&thread->id, &small_stack, thread_main, thread) == 0 ||
                         pthread_create(&thread->id, NULL, thread_main, thread) == 0;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_attr_destroy(&small_stack);
    return started;
}

void thread_join(struct thread *thread)
{
    pthread_join(thread->id, NULL);
}

bool thread_only_ours_remain(void)
{
    char line[1024];
    const long ours = atomic_load(&running);
    const int fd = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const ssize_t length = read(fd, line, sizeof line - 1);
    close(fd);
    line[length > 0 ? length : 0] = '\0';

    /* A main thread that has left stays in the count, as a zombie. */
    const char *field = strrchr(line, ')');
    if (!field || strncmp(field, ") Z", 3) != 0)
        return false;
    for (int skipped = 0; field && skipped <= FIELDS_FROM_STATE_TO_THREADS; skipped++)
        field = strchr(field + 1, ' ');
    return field && strtol(field, NULL, 10) <= ours + 1 && ours == atomic_load(&running);
}

void thread_after_fork_in_child(void)
{
    atomic_store(&running, 0);
}
