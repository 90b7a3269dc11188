#include "shim/os/reentry_guard.h"

#include <errno.h>
#include <pthread.h>

static _Thread_local bool visiting;

struct visit visit_begin(void)
{
    struct visit visit = {.saved_errno = errno, .nested = visiting};
    visiting = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &visit.cancel_state);
    return visit;
}

void visit_end(struct visit visit)
{
    visiting = visit.nested;
    errno = visit.saved_errno;
    pthread_setcancelstate(visit.cancel_state, NULL);
}

bool visit_active(void)
{
    return visiting;
}
