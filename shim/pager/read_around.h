/*
 * Read-around, chosen per region from what the program is doing now. With it, one touch brings a
 * whole chunk: right for a pass in order, and ruinous for a transposing copy. The pages that are
 * really used can be seen only while it is off, so it is switched off now and then, as a probe.
 */
#ifndef SPILLWAY_PAGER_READ_AROUND_H
#define SPILLWAY_PAGER_READ_AROUND_H

#include "shim/spill/pool.h"

/* A visit that takes this much of a chunk is a pass in order. */
#define DENSE_BYTES (CHUNK_BYTES * 2 / 5)

/* These two take the paging lock. Beginning again takes in the chunks that a region grew by. */
void pattern_begin(struct chunk_range region);
void pattern_end(struct chunk_range region);

/* The rest are called under it. */

struct growth {
    uint32_t grown_bytes;
    uint32_t runs; /* of pages that are now resident in the chunk */
    uint64_t now_ns;
};

/* The program brought in more of this chunk. True if its region should now be evicted whole. */
bool pattern_observe(struct chunk *chunk, struct growth growth);

/* A call is about to read the chunk whole. */
void pattern_expect_pass(struct chunk *chunk);

/* Gives the kernel a region's advice again, after its mapping was replaced. */
void pattern_restore(const struct chunk *region);

#endif
