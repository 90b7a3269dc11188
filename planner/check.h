/*
 * Invariants. A build with SPILLWAY_CHECKS, such as the one that `make check` tests, aborts when
 * one is false. Other builds do not evaluate them, since users' jobs must not end for our
 * bookkeeping.
 */
#ifndef SPILLWAY_PLANNER_CHECK_H
#define SPILLWAY_PLANNER_CHECK_H

#ifdef SPILLWAY_CHECKS
#include <assert.h>
#define CHECK(condition) assert(condition)
#else
#define CHECK(condition) ((void)sizeof(condition))
#endif

#endif
