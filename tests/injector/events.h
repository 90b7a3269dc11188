/*
 * What can happen in a blocked call, and the seeded choice of when. Each call draws its own few
 * faults and a rate for each, so that a fault early in a chain of fallbacks does not always hide
 * the later ones.
 *
 *     INJECTOR_SEED=N        With the routine and its sizes, this decides a call's faults.
 *     INJECTOR_REPORT=FILE   Gets a line of JSON for each blocked call, with its events.
 *     INJECTOR_WITHOUT=a,b   Faults to leave out, to find which ones a failure needs.
 */
#ifndef SPILLWAY_TESTS_INJECTOR_EVENTS_H
#define SPILLWAY_TESTS_INJECTOR_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

/* EVENT(name, N): a fault that one call in N is open to; or, with 0, what is only counted. */
#define EVENTS(EVENT)                                                                              \
    EVENT(NO_TILE, 3)                                                                              \
    EVENT(NO_TILE_BESIDE_A_COPY, 1)                                                                \
    EVENT(NO_PANEL, 4)                                                                             \
    EVENT(NO_SCRATCH, 2)                                                                           \
    EVENT(NO_BOUNCE, 4)                                                                            \
    EVENT(NO_PRIVATE_MEMORY, 4)                                                                    \
    EVENT(NO_POPULATE_WRITE, 4)                                                                    \
    EVENT(NO_POPULATE_READ, 2)                                                                     \
    EVENT(NO_MOVER, 4)                                                                             \
    EVENT(NO_STEP_LIST, 3)                                                                         \
    EVENT(NO_SMALL_STACK, 4)                                                                       \
    EVENT(NO_THREAD, 3)                                                                            \
    EVENT(NO_DIRECT_DESCRIPTOR, 8)                                                                 \
    EVENT(NO_CACHED_DESCRIPTOR, 5)                                                                 \
    EVENT(PAGE_CACHE_HAS_ROOM, 5)                                                                  \
    EVENT(DIRECT_READ_FAILS, 4)                                                                    \
    EVENT(DIRECT_READ_SHORT, 4)                                                                    \
    EVENT(DIRECT_WRITE_REFUSED, 2)                                                                 \
    EVENT(DIRECT_WRITE_SHORT, 1)                                                                   \
    EVENT(DIRECT_WRITE_TORN, 2)                                                                    \
    EVENT(DIRECT_WRITE_LATE, 1)                                                                    \
    EVENT(CACHED_READ_FAILS, 3)                                                                    \
    EVENT(CACHED_WRITE_FAILS, 4)                                                                   \
    EVENT(CACHED_SHORT, 4)                                                                         \
    EVENT(INTERRUPTED, 4)                                                                          \
    EVENT(NO_CONTEXT, 1)                                                                           \
    EVENT(BATCH_REFUSED, 5)                                                                        \
    EVENT(BATCH_PARTLY_ACCEPTED, 3)                                                                \
    EVENT(BATCH_LOST, 4)                                                                           \
    EVENT(BATCH_READ_FAILS, 5)                                                                     \
    EVENT(BATCH_READ_SHORT, 5)                                                                     \
    EVENT(BATCH_WRITE_SHORT, 2)                                                                    \
    EVENT(BATCH_WRITE_TORN, 2)                                                                     \
    EVENT(BUDGET_HALVES, 2)                                                                        \
    EVENT(BUDGET_DOUBLES, 2)                                                                       \
    EVENT(BUDGET_SAGS, 2)                                                                          \
    EVENT(NEW_PASS_FOR_BUDGET, 0)                                                                  \
    EVENT(NEW_PASS_FOR_TILES, 0)                                                                   \
    EVENT(NEW_PASS_OF_COLUMNS, 0)                                                                  \
    EVENT(STRIDED_STORE_IN_PLACE, 0)                                                               \
    EVENT(STRIDED_STORE_BY_BUFFER, 0)                                                              \
    EVENT(PARTLY_SPILLED, 0)                                                                       \
    EVENT(RUN_WHOLE, 0)                                                                            \
    EVENT(NO_TRIANGLE, 4)                                                                          \
    EVENT(NO_TEMPORARY, 8)                                                                         \
    EVENT(NO_SPILLED_TEMPORARY, 4)                                                                 \
    EVENT(NO_ROOM_TO_KEEP, 6)

#define EVENT_ENUMERATOR(name, calls) EVENT_##name,
enum event { EVENTS(EVENT_ENUMERATOR) EVENT_COUNT };

/* The program makes one call at a time, and these two bracket it. */
void events_begin(char precision, const char *routine, int64_t m, int64_t n, int64_t k);
void events_end(void);

/* Whether the fault comes now. Each has its own random numbers, whatever the threads' order. */
bool event_is_due(enum event event);
void event_count(enum event event);
bool event_has_happened(enum event event);

/* Counts the fault if it is due. */
bool event_strikes(enum event event);

/* The next of the event's random numbers. */
uint64_t event_below(enum event event, uint64_t bound);

/* A number that depends only on the seed and the key. */
uint64_t seeded_hash(uint64_t key);

#endif
