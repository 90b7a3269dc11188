#include "shim/os/reentry_guard.h"

#include <errno.h>
#include <pthread.h>

static _Thread_local bool is_guarded;

struct reentry_guard reentry_guard_begin(void)
{
    struct reentry_guard guard = {.saved_errno = errno, .nested = is_guarded};
    is_guarded = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
    return guard;
}

void reentry_guard_end(struct reentry_guard guard)
{
    is_guarded = guard.nested;
    errno = guard.saved_errno;
    pthread_setcancelstate(guard.cancel_state, NULL);
}

bool reentry_guard_is_active(void)
{
    return is_guarded;
}
