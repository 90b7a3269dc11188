/* Arithmetic on 64-bit sizes that saturates instead of wrapping. */
#ifndef SPILLWAY_PLANNER_BYTES_H
#define SPILLWAY_PLANNER_BYTES_H

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

/* A bound that is absent or unknown. It loses every comparison for "the smallest". */
#define UNBOUNDED UINT64_MAX

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t add_u64(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/* a - b, but at least 0. */
static inline uint64_t sub_u64(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* What is left of a bound, which stays UNBOUNDED if it was. */
static inline uint64_t bound_less(uint64_t bound, uint64_t used)
{
    return bound == UNBOUNDED ? UNBOUNDED : sub_u64(bound, used);
}

static inline uint64_t mul_u64(uint64_t a, uint64_t b)
{
    uint64_t product = 0;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t round_down(uint64_t value, uint64_t unit)
{
    return value - value % unit;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return mul_u64(divide_up(value, unit), unit);
}

#endif
