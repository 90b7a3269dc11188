/*
 * A trace is the order in which a program used its memory, which is cut into units of one size.
 * Replaying it gives the disk traffic that a replacement rule would cause in a given room.
 *
 * The file is a trace_header and then 32-bit events, all in the host's byte order. Neighbouring
 * units of an allocation have neighbouring numbers.
 */
#ifndef SPILLWAY_TOOLS_BENCH_FLOOR_TRACE_H
#define SPILLWAY_TOOLS_BENCH_FLOOR_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_MAGIC 0x31435254U /* "TRC1" */

struct trace_header {
    uint32_t magic;
    uint32_t unit_bytes;
};

enum trace_action { TRACE_READ, TRACE_WRITE, TRACE_FREE };
enum { TRACE_ACTION_BITS = 2 };

#define TRACE_EVENT(action, unit) ((uint32_t)(unit) << TRACE_ACTION_BITS | (uint32_t)(action))

static inline enum trace_action trace_action_of(uint32_t event)
{
    return (enum trace_action)(event & ((1U << TRACE_ACTION_BITS) - 1));
}

static inline uint32_t trace_unit_of(uint32_t event)
{
    return event >> TRACE_ACTION_BITS;
}

struct trace {
    uint32_t unit_bytes;
    uint32_t unit_count; /* every unit's number is below this */
    size_t event_count;
    uint32_t *events;
};

/* False with errno set, which is EINVAL for a file that is not a whole trace. */
bool trace_load(const char *path, struct trace *trace);
void trace_unload(struct trace *trace);

/* The most units that held data at once. A unit holds data from its first write to its free. */
uint64_t trace_peak_units(const struct trace *trace);

/*
 * What a replay costs, in units. Evicting a unit costs a write if it has changed since it arrived.
 * Its return costs a read if it has ever been written out, even if the program only overwrites it.
 * A first use and a free cost nothing, and nothing is written at the end.
 */
struct trace_traffic {
    uint64_t reads;
    uint64_t writes;
};

/*
 * These replay with `room_units` resident at most, which must be one or more. They end the process
 * if memory runs out.
 *
 * Belady's rule evicts the unit whose next event is furthest away, which gives the fewest misses.
 * A free counts as an event, or every temporary would be written out just before it was freed.
 * The writes are only what those choices come to.
 */
struct trace_traffic trace_replay_belady(const struct trace *trace, uint64_t room_units);
struct trace_traffic trace_replay_lru(const struct trace *trace, uint64_t room_units);

#endif
