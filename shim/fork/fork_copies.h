/*
 * A copy of every pool that is not frozen, so that after fork() parent and child each have their
 * own data. All of these run under the lock of regions.c.
 */
#ifndef SPILLWAY_FORK_FORK_COPIES_H
#define SPILLWAY_FORK_FORK_COPIES_H

#include <stdbool.h>

/* Explains a failure, and then leaves nothing behind. */
bool fork_copies_make(void);

/* In the parent. */
void fork_copies_drop(void);

/* In the child: maps the copies. Without copies, the data stays shared and is never reused. */
void fork_copies_adopt(void);

#endif
