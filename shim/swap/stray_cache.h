/*
 * Reading ahead, and copying a page to write to it, both leave pages of the swap files in the page
 * cache that nobody maps. RSS does not show these *strays*, so the helper counts and drops them.
 *
 * The clean pages of the latest victims are left there on purpose, on *probation*, until memory is
 * nearly full again. One that is still in use then comes back without a read.
 */
#ifndef SPILLWAY_SWAP_STRAY_CACHE_H
#define SPILLWAY_SWAP_STRAY_CACHE_H

#include "shim/swap/swap_files.h"

/* Once in each new helper. */
void stray_cache_prepare(void);

/* What the program has read from any disk, or UNBOUNDED. */
uint64_t disk_read_bytes(void);

/* The program has mapped this many more bytes of files, or fewer. */
void stray_cache_note_mapped(int64_t bytes);

/* Drops the strays in one extent. */
void stray_cache_drop(struct swap_extent extent, uint64_t bytes);

void stray_cache_put_on_probation(struct swap_extent extent, uint64_t bytes);

/* Drops whatever was on probation and has not come back. */
void stray_cache_end_probation(void);

/* Drops all strays if there may be more than `most_bytes`. */
void stray_cache_trim(uint64_t most_bytes);

#endif
