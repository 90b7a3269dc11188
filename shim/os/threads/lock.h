/* The mutexes that nest. A build with SPILLWAY_CHECKS aborts if a thread takes them out of order.
 */
#ifndef SPILLWAY_OS_LOCK_H
#define SPILLWAY_OS_LOCK_H

#include <pthread.h>
#include <stdbool.h>

/* A thread that holds one of these may take only the later ones. */
enum lock_rank {
    LOCK_DISKS,
    LOCK_READING,
    LOCK_LEASES,
    LOCK_BUDGET,
    LOCK_ALLOCATION_TABLE,
    LOCK_PAGER_ROUND,
    LOCK_PAGER,
    LOCK_RANKS
};

struct lock {
    pthread_mutex_t mutex;
    enum lock_rank rank;
};

#define LOCK_INITIALIZER(its_rank)                                                                 \
    {                                                                                              \
        .mutex = PTHREAD_MUTEX_INITIALIZER, .rank = (its_rank)                                     \
    }

void lock_take(struct lock *lock);

/* False if another thread has it. */
bool lock_try(struct lock *lock);

void lock_release(struct lock *lock);

/* Frees those that our threads may have had, in a child that has none of them. */
void locks_after_unseen_fork(void);

/* What this thread holds, for use in CHECK(). */
bool lock_is_held(enum lock_rank rank);
bool lock_none_is_held(void);

#endif
