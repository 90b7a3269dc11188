/*
 * A copy of every pool that is not frozen, so that after fork() parent and child each have their
 * own data. The parent makes it just after the fork, while the child waits. It is good only if no
 * other thread has touched a pool since the fork: see shim/fork/intrusion.h.
 *
 * All of these run with the locks that fork_prepare() takes.
 */
#ifndef SPILLWAY_FORK_FORK_COPIES_H
#define SPILLWAY_FORK_FORK_COPIES_H

#include <stdbool.h>

enum copy_outcome {
    COPY_PENDING,
    COPY_MADE,     /* or none is needed */
    COPY_FAILED,   /* which has been explained */
    COPY_DISTURBED /* by another thread, so a new fork may do better */
};

/* Before the fork, and under disks_lock() alone: makes the files, and reserves their space. */
void fork_copies_reserve(void);

/* The last thing before the fork. */
void fork_copies_begin(void);

/* In the parent: fills the files, and tells the child how that went. */
enum copy_outcome fork_copies_make(void);

/* In the child: waits for the copies, and maps them. False if there are none. */
bool fork_copies_adopt(void);

#endif
