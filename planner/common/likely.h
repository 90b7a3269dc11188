/* Tells the compiler that a branch is never taken, on paths where nanoseconds count. */
#ifndef SPILLWAY_PLANNER_LIKELY_H
#define SPILLWAY_PLANNER_LIKELY_H

#if __GNUC__ >= 9 || defined(__clang__)
#define UNLIKELY(condition) __builtin_expect_with_probability(condition, 0, 1.0)
#else
#define UNLIKELY(condition) __builtin_expect(condition, 0)
#endif

#endif
