/*
 * Arithmetic, units and checks that every layer uses. Nothing here has state, allocates or takes a
 * lock, so it is safe in a signal handler and in the helper.
 */
#ifndef SPILLWAY_PLANNER_COMMON_COMMON_H
#define SPILLWAY_PLANNER_COMMON_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- bytes ---- */
/* Arithmetic on 64-bit sizes that saturates instead of wrapping. */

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

/* ---- bisect ---- */

typedef bool bisect_test(uint64_t value, const void *context);

/* The last value that passes. `passing` does and `failing` does not, and neither is tried. */
static inline uint64_t bisect_last(uint64_t passing, uint64_t failing, bisect_test *passes,
                                   const void *context)
{
    while (failing - passing > 1) {
        const uint64_t middle = passing + (failing - passing) / 2;
        if (passes(middle, context))
            passing = middle;
        else
            failing = middle;
    }
    return passing;
}

/* ---- check ---- */
/*
 * Invariants. In a build with SPILLWAY_CHECKS, such as the one that `make check` tests, a false one
 * is printed and ends the job by a signal. Other builds do not evaluate them, since users' jobs
 * must not end for our bookkeeping. They may stand anywhere, in the pause's helper too.
 */

/* It is in shim/pause/failed_check.c, since what it does depends on the process that calls it. */
__attribute__((noreturn)) void check_failed(const char *message);

#define CHECK_QUOTE(text) #text
#define CHECK_MESSAGE(line, text)                                                                  \
    "spillway: " __FILE__ ":" CHECK_QUOTE(line) ": check failed: " text "\n"

#ifdef SPILLWAY_CHECKS
#define CHECK(condition) ((condition) ? (void)0 : check_failed(CHECK_MESSAGE(__LINE__, #condition)))
#else
#define CHECK(condition) ((void)sizeof(condition))
#endif

/* ---- durations ---- */
/* Times are counted in nanoseconds. */

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

/* ---- likely ---- */
/* Tells the compiler that a branch is never taken, on paths where nanoseconds count. */

#if __GNUC__ >= 9 || defined(__clang__)
#define UNLIKELY(condition) __builtin_expect_with_probability(condition, 0, 1.0)
#else
#define UNLIKELY(condition) __builtin_expect(condition, 0)
#endif

/* ---- sort.c ---- */
/* Sorting that never allocates, as qsort() may. */

struct keyed {
    uint64_t key;
    uint64_t value;
};

/* By key, and then by value. */
void sort_keyed(struct keyed *items, size_t count);

#endif
