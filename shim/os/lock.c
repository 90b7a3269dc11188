#include "shim/os/lock.h"

#include "planner/check.h"

static _Thread_local unsigned held_ranks; /* a bit for each */

void lock_take(struct lock *lock)
{
    CHECK(held_ranks >> lock->rank == 0);
    pthread_mutex_lock(&lock->mutex);
    held_ranks |= 1U << lock->rank;
}

bool lock_try(struct lock *lock)
{
    if (pthread_mutex_trylock(&lock->mutex) != 0)
        return false;
    held_ranks |= 1U << lock->rank;
    return true;
}

void lock_release(struct lock *lock)
{
    CHECK(lock_is_held(lock->rank));
    held_ranks &= ~(1U << lock->rank);
    pthread_mutex_unlock(&lock->mutex);
}

bool lock_is_held(enum lock_rank rank)
{
    return held_ranks & 1U << rank;
}

bool lock_none_is_held(void)
{
    return held_ranks == 0;
}
