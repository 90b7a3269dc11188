#include "shim/os/threads/threads.h"

#include "shim/os/sandbox/sandbox.h"

static _Thread_local unsigned held_ranks; /* a bit for each */

static struct lock *_Atomic taken_by_ours[LOCK_RANKS];

/* Lists a lock that a thread of ours takes, since a child that we don't see may inherit it. */
static void note_taker(struct lock *lock)
{
    if (taken_by_ours[lock->rank] || !thread_is_ours_here())
        return;
    unseen_fork_watch();
    taken_by_ours[lock->rank] = lock;
}

void locks_after_unseen_fork(void)
{
    for (size_t rank = 0; rank < LOCK_RANKS; rank++)
        if (taken_by_ours[rank])
            taken_by_ours[rank]->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void lock_take(struct lock *lock)
{
    CHECK(held_ranks >> lock->rank == 0);
    note_taker(lock);
    if (!signal_hold_borrows())
        pthread_mutex_lock(&lock->mutex);
    held_ranks |= 1U << lock->rank;
}

bool lock_try(struct lock *lock)
{
    note_taker(lock);
    if (pthread_mutex_trylock(&lock->mutex) != 0)
        return false;
    held_ranks |= 1U << lock->rank;
    return true;
}

void lock_release(struct lock *lock)
{
    CHECK(lock_is_held(lock->rank));
    held_ranks &= ~(1U << lock->rank);
    if (!signal_hold_borrows())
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
