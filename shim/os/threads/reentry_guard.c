#include "shim/os/threads/threads.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>

static _Thread_local bool is_guarded;
static atomic_uint guarded_threads;

struct reentry_guard reentry_guard_begin(void)
{
    struct reentry_guard guard = {.saved_errno = errno, .nested = is_guarded};
    if (!is_guarded)
        guarded_threads++;
    is_guarded = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    return guard;
}

void reentry_guard_end(struct reentry_guard guard)
{
    if (is_guarded && !guard.nested)
        guarded_threads--;
    is_guarded = guard.nested;
    errno = guard.saved_errno;
    pthread_setcancelstate(guard.cancel_state, NULL);
}

bool reentry_guard_is_active(void)
{
    return is_guarded;
}

bool reentry_guard_is_active_elsewhere(void)
{
    return guarded_threads > 1;
}

void reentry_guard_for_good(void)
{
    is_guarded = true;
}

void reentry_guard_after_fork_in_child(void)
{
    guarded_threads = is_guarded;
}
