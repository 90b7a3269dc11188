/*
 * A *sharer* is a process that clone() has given our memory, and that is none of our threads. No
 * pause stops it, so nothing is swapped until it has ended or called exec(). Nothing here takes a
 * lock or changes errno.
 */
#ifndef SPILLWAY_SWAP_SHARERS_H
#define SPILLWAY_SWAP_SHARERS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Before any clone(). If it makes a sharer, and the next is never called, that counts for good. */
void sharers_before_clone(uint64_t flags);

/* In the parent, with the same flags and the result. */
void sharers_after_clone(uint64_t flags, pid_t child);

/* For the helper. It is exact inside a pause, or else wrongly true. */
bool sharers_remain(void);

void sharers_after_fork_in_child(void);

#endif
