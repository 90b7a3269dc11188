/* The small blocks that are samples, by address. It keeps their sites' estimates up to date. */
#ifndef SPILLWAY_RECORD_SAMPLE_TABLE_H
#define SPILLWAY_RECORD_SAMPLE_TABLE_H

#include <stdbool.h>
#include <stdint.h>

/* Takes no lock, and is hardly ever wrongly true. */
bool sample_table_may_hold(const void *block);

/* Adding and removing take the store's lock. With no memory for it, a sample is dropped. */
void sample_table_add(const void *block, uint32_t site, uint64_t weight_bytes);
void sample_table_remove(const void *block);

#endif
