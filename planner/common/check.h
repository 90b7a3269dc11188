/*
 * Invariants. In a build with SPILLWAY_CHECKS, such as the one that `make check` tests, a false one
 * is printed and ends the job by a signal. Other builds do not evaluate them, since users' jobs
 * must not end for our bookkeeping. They may stand anywhere, in the pause's helper too.
 */
#ifndef SPILLWAY_PLANNER_CHECK_H
#define SPILLWAY_PLANNER_CHECK_H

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

#endif
