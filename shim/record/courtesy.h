/* Around system calls: the program must find errno as it left it, and not be cancelled in ours. */
#ifndef SPILLWAY_RECORD_COURTESY_H
#define SPILLWAY_RECORD_COURTESY_H

#include <errno.h>
#include <pthread.h>

struct courtesy {
    int error, cancel_state;
};

static inline struct courtesy courtesy_begin(void)
{
    struct courtesy saved = {.error = errno};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
    return saved;
}

static inline void courtesy_end(struct courtesy saved)
{
    pthread_setcancelstate(saved.cancel_state, NULL);
    errno = saved.error;
}

#endif
