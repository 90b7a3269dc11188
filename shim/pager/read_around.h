/* Gives the kernel the advice that planner/pools/read_around_policy.h chooses for each region. */
#ifndef SPILLWAY_PAGER_READ_AROUND_H
#define SPILLWAY_PAGER_READ_AROUND_H

#include "shim/spill/pool.h"

/* These two take the pager's lock. Beginning again takes in the chunks that a region grew by. */
void read_around_begin(struct chunk_range region);
void read_around_end(struct chunk_range region);

/* The rest are called under it. */

/* The program brought in more of this chunk. Its walk has not been told yet. */
void read_around_observe(struct chunk *chunk, uint32_t grown_bytes, const struct page_set *mapped);

/* A call is about to read the chunk whole. Read-around stays off under a strided loop. */
void read_around_expect_pass(struct chunk *chunk);

/* A strided walk is about to take a few of the chunk's pages. */
void read_around_expect_walk(struct chunk *chunk);

/* Gives the kernel a region's advice again, after its mapping was replaced. */
void read_around_restore(const struct chunk *region);

#endif
