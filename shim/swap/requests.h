/* What the program's threads ask of the helper. They wait for it, and leave errno alone. */
#ifndef SPILLWAY_SWAP_REQUESTS_H
#define SPILLWAY_SWAP_REQUESTS_H

#include "planner/common/bytes.h"
#include "shim/record/record.h"

#include <stddef.h>

/* A pause can't stop a thread inside a system call, and the margin covers only this much. */
#define LEAST_ROOM_REQUEST_BYTES (2 * MIB)

/* Before one system call fills the range: swaps out enough for it. Safe in a signal handler. */
void swap_make_room(void *start, uint64_t bytes);

/*
 * Before a strided write that starts a large block. In huge pages, a few touches would fill all of
 * the block before the helper could look, so it gets none if it does not fit.
 */
void swap_expect_strided_fill(const void *start);

/* Makes the swapped parts of the range anonymous again, if the program can be paused. */
void swap_restore(const void *start, uint64_t bytes);

/* The same for all. False if some memory is left that a discard would not make zeroes. */
bool swap_restore_all(void);

/*
 * Before the program gains a way to discard memory past our wrappers. A page of a file would not
 * read as zeroes then, so this notes the obstacle and brings back all that is swapped. False if
 * that fails.
 */
bool swap_end_before_discards(enum pause_obstacle obstacle);

/* Has the helper adopt any handover, pause the program, and give free extents back to the disk. */
void swap_tidy(void);

/* Starts reading the range, if it is swapped. */
void swap_prefetch(const void *start, uint64_t bytes);

/* Lets go of the range's clean pages. That needs no pause, since the kernel picks them. */
void swap_release_clean(const void *start, uint64_t bytes);

#endif
