#include "tools/bench/floor/trace.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static void *zeroed(size_t count, size_t size)
{
    void *array = calloc(count + 1, size);
    if (!array)
        err(1, "no memory for the trace");
    return array;
}

static bool read_trace(FILE *file, struct trace *trace)
{
    struct trace_header header;
    struct stat status;
    if (fread(&header, sizeof header, 1, file) != 1 || header.magic != TRACE_MAGIC ||
        header.unit_bytes == 0 || fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode) ||
        (size_t)status.st_size % sizeof *trace->events != 0)
        return false;
    trace->unit_bytes = header.unit_bytes;
    trace->event_count = ((size_t)status.st_size - sizeof header) / sizeof *trace->events;
    trace->events = zeroed(trace->event_count, sizeof *trace->events);
    if (fread(trace->events, sizeof *trace->events, trace->event_count, file) != trace->event_count)
        return false;
    for (size_t i = 0; i < trace->event_count; i++) {
        if (trace_action_of(trace->events[i]) > TRACE_FREE)
            return false;
        if (trace_unit_of(trace->events[i]) >= trace->unit_count)
            trace->unit_count = trace_unit_of(trace->events[i]) + 1;
    }
    return true;
}

bool trace_load(const char *path, struct trace *trace)
{
    *trace = (struct trace){0};
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    const bool is_whole = read_trace(file, trace);
    fclose(file);
    if (!is_whole) {
        trace_unload(trace);
        errno = EINVAL;
    }
    return is_whole;
}

void trace_unload(struct trace *trace)
{
    free(trace->events);
    *trace = (struct trace){0};
}

uint64_t trace_peak_units(const struct trace *trace)
{
    bool *has_data = zeroed(trace->unit_count, sizeof *has_data);
    uint64_t count = 0, peak = 0;
    for (size_t i = 0; i < trace->event_count; i++) {
        const enum trace_action action = trace_action_of(trace->events[i]);
        if (action == TRACE_READ)
            continue;
        bool *unit = &has_data[trace_unit_of(trace->events[i])];
        count -= *unit;
        *unit = action == TRACE_WRITE;
        count += *unit;
        if (count > peak)
            peak = count;
    }
    free(has_data);
    return peak;
}

/*
 * The resident units, in a tournament tree. Node `leaves + unit` holds the unit's rank, or 0 if it
 * is absent, and each node above holds the greater of its two children.
 */
struct residents {
    uint64_t *nodes;
    size_t leaves;
    uint64_t count;
};

static bool is_resident(const struct residents *residents, uint32_t unit)
{
    return residents->nodes[residents->leaves + unit] != 0;
}

static void set_rank(struct residents *residents, uint32_t unit, uint64_t rank)
{
    uint64_t *nodes = residents->nodes;
    residents->count -= is_resident(residents, unit);
    residents->count += rank != 0;
    nodes[residents->leaves + unit] = rank;
    for (size_t node = (residents->leaves + unit) / 2; node > 0; node /= 2)
        nodes[node] = nodes[2 * node] > nodes[2 * node + 1] ? nodes[2 * node] : nodes[2 * node + 1];
}

static uint32_t highest_ranked(const struct residents *residents)
{
    size_t node = 1;
    while (node < residents->leaves)
        node = 2 * node + (residents->nodes[2 * node] != residents->nodes[node]);
    return (uint32_t)(node - residents->leaves);
}

/* Event i gives its unit the positive rank `ranks[i]`. The highest rank is evicted first. */
static struct trace_traffic replay(const struct trace *trace, const uint64_t *ranks,
                                   uint64_t room_units)
{
    struct residents residents = {zeroed(2 * (size_t)trace->unit_count, sizeof(uint64_t)),
                                  trace->unit_count, 0};
    struct {
        bool is_dirty, is_on_disk;
    } *units = zeroed(trace->unit_count, sizeof *units);
    struct trace_traffic traffic = {0};

    for (size_t i = 0; i < trace->event_count; i++) {
        const enum trace_action action = trace_action_of(trace->events[i]);
        const uint32_t unit = trace_unit_of(trace->events[i]);
        if (action == TRACE_FREE) {
            units[unit].is_dirty = units[unit].is_on_disk = false;
            set_rank(&residents, unit, 0);
            continue;
        }
        const bool is_miss = !is_resident(&residents, unit);
        if (is_miss && residents.count >= room_units) {
            const uint32_t victim = highest_ranked(&residents);
            traffic.writes += units[victim].is_dirty;
            units[victim].is_on_disk |= units[victim].is_dirty;
            units[victim].is_dirty = false;
            set_rank(&residents, victim, 0);
        }
        traffic.reads += is_miss && units[unit].is_on_disk;
        units[unit].is_dirty |= action == TRACE_WRITE;
        set_rank(&residents, unit, ranks[i]);
    }
    free(units);
    free(residents.nodes);
    return traffic;
}

/* A unit's rank is the index of its next event. */
struct trace_traffic trace_replay_belady(const struct trace *trace, uint64_t room_units)
{
    uint64_t *ranks = zeroed(trace->event_count, sizeof *ranks);
    uint64_t *next = zeroed(trace->unit_count, sizeof *next);
    for (size_t i = trace->event_count; i-- > 0;) {
        const uint32_t unit = trace_unit_of(trace->events[i]);
        ranks[i] = next[unit] ? next[unit] : trace->event_count;
        next[unit] = i;
    }
    const struct trace_traffic traffic = replay(trace, ranks, room_units);
    free(next);
    free(ranks);
    return traffic;
}

struct trace_traffic trace_replay_lru(const struct trace *trace, uint64_t room_units)
{
    uint64_t *ranks = zeroed(trace->event_count, sizeof *ranks);
    for (size_t i = 0; i < trace->event_count; i++)
        ranks[i] = trace->event_count - i;
    const struct trace_traffic traffic = replay(trace, ranks, room_units);
    free(ranks);
    return traffic;
}
