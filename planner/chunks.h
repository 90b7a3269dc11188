/* Spilled memory is tracked, loaded and evicted in chunks of one size. */
#ifndef SPILLWAY_PLANNER_CHUNKS_H
#define SPILLWAY_PLANNER_CHUNKS_H

#include "planner/bytes.h"

/* The kernel's largest unit of page cache, so none of its units straddles two chunks. */
#define CHUNK_BYTES (2 * MIB)

/* However full memory is, the program's loops need a few chunks to make progress. */
#define LEAST_WINDOW_BYTES (3 * CHUNK_BYTES)

#endif
