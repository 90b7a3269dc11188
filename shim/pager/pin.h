/* Spilled memory that a call uses where it lies. Addresses that are not spilled are ignored. */
#ifndef SPILLWAY_PAGER_PIN_H
#define SPILLWAY_PAGER_PIN_H

#include <stdbool.h>
#include <stdint.h>

#define PINNED_MOST 3

/* A matrix's bytes: evenly spaced strips, or one unbroken run if `stride_bytes` is 0. */
struct pin_range {
    const void *start;
    uint64_t bytes; /* from the first to the last */
    uint64_t strip_bytes;
    uint64_t stride_bytes;
};

/* Keeps the ranges from eviction, makes room, and loads what is missing. The caller leased them. */
void pin_all(const struct pin_range *ranges, unsigned count);

/* Takes the very ranges that one pin_all() was given. */
void unpin_all(const struct pin_range *ranges, unsigned count);

/*
 * What pinning them takes. That is whole chunks, except for short strips far apart, such as a
 * corner of a large array, in a region that is read a page at a time. Never under a lock.
 */
uint64_t pin_footprint_bytes(const struct pin_range *ranges, unsigned count);

/* Whether any of the bytes are spilled. Takes no lock. */
bool is_spilled(const void *start, uint64_t bytes);

/* The program has said that it is done with this memory, or has taken that back. */
void mark_range_cold(const void *start, uint64_t bytes, bool is_cold);

#endif
