/* Spilled memory is tracked, loaded and evicted in chunks of one size. */
#ifndef SPILLWAY_PLANNER_PAGING_CHUNKS_H
#define SPILLWAY_PLANNER_PAGING_CHUNKS_H

#include "planner/common/common.h"

/* The kernel's largest unit of page cache, so none of its units straddles two chunks. */
#define CHUNK_BYTES (2 * MIB)

/* The pages in a chunk where they are smallest. */
#define CHUNK_MOST_PAGES ((int)(CHUNK_BYTES / (4 * KIB)))

/* One touch maps this much, if it is in the page cache. */
#define FAULT_AROUND_BYTES (64 * KIB)

#endif
