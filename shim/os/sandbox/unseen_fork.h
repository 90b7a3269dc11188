/*
 * Some children run no code of ours at their birth: one that has its own stack or thread pointer,
 * or that a raw call made. Such a child lacks our threads, and may have inherited their locks. It
 * finds a page of ours wiped, and we withdraw from it as soon as it calls us.
 */
#ifndef SPILLWAY_OS_UNSEEN_FORK_H
#define SPILLWAY_OS_UNSEEN_FORK_H

#include <stdatomic.h>
#include <stdbool.h>

/* NULL until it is needed. It points to false in a new child. */
extern bool *_Atomic unseen_fork_mark __attribute__((visibility("hidden")));

/* `withdraw` has to call sandbox_forbid() before it can ask has_withdrawn(). */
void unseen_fork_on_notice(void (*withdraw)(void));

/* Before a thread of ours first takes a lock, and before a fork that will be unseen. */
void unseen_fork_watch(void);

/* Around a fork whose child sets itself up, under all our locks. */
void seen_fork_begin(void);
void seen_fork_end(void);

bool unseen_fork_notice(void);

/* True if this is such a child, from which we have now withdrawn. */
static inline bool unseen_fork_withdraws(void)
{
    const bool *mark = unseen_fork_mark;
    return mark && !*mark && unseen_fork_notice();
}

#endif
