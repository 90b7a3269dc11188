/* cmocka, and repeatable random numbers for property tests. */
#ifndef SPILLWAY_TESTS_UNIT_SEEDED_H
#define SPILLWAY_TESTS_UNIT_SEEDED_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* SplitMix64. */
static inline uint64_t seeded_next(uint64_t *seed)
{
    uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
    return mixed ^ mixed >> 31;
}

static inline uint64_t seeded_below(uint64_t *seed, uint64_t bound)
{
    return seeded_next(seed) % bound;
}

/* A number of up to `bits` bits, with every magnitude as likely as any other. */
static inline uint64_t seeded_size(uint64_t *seed, unsigned bits)
{
    const uint64_t kept = 1 + seeded_below(seed, bits);
    return seeded_next(seed) >> (64 - kept);
}

#endif
