/* Spilled memory that a call uses where it lies. Addresses that are not spilled are ignored. */
#ifndef SPILLWAY_MEMORY_HOLD_H
#define SPILLWAY_MEMORY_HOLD_H

#include "shim/memory/advice.h"

#include <stdint.h>

#define HELD_MOST 3

struct held {
    const void *start;
    uint64_t bytes;
    bool written;
};

/* If the two share bytes, grows the first to cover both, and returns true. */
bool held_merge(struct held *range, const struct held *other);

/* Keeps the ranges from eviction, makes room, and loads what is missing. The caller leased them. */
void hold_all(const struct held *ranges, unsigned count);
void hold_release_all(const struct held *ranges, unsigned count);

/* What holding the bytes takes: they are held in whole chunks. */
uint64_t hold_footprint_bytes(const void *start, uint64_t bytes);

/* Whether any of the bytes are spilled. Takes no lock. */
bool is_spilled(const void *start, uint64_t bytes);

/* Passes on what the program said of its own memory. */
void advise_range(const void *start, uint64_t bytes, enum hint hint);

#endif
