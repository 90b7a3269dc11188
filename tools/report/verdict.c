#include "tools/report/internal.h"

#include <inttypes.h>

enum { MOST_LINES = 6, MOST_FLIGHTS = 64 };

void records_write_holders(struct output *out, struct record *const *records, size_t count,
                           enum moment moment, size_t most)
{
    static struct holders holders;
    for (size_t i = 0; i < count; i++)
        holders_add(&holders, &records[i]->contents, moment);
    holders_write(out, &holders, most);
}

static void write_term(struct output *out, char sign, uint64_t bytes, const char *words)
{
    if (bytes > 0)
        output_add(out, "%*c %10s  %s\n", LABEL_COLUMNS - 1, sign, SIZE(bytes), words);
}

static void write_peak(struct output *out, const struct record *record)
{
    const struct record_base *base = record->base;
    const struct account peak = account_at(base, AT_PEAK);
    /* Stacks and shared memory get a line only from 1 MiB, since every process has a little. */
    const uint64_t stack_bytes = peak.stack_bytes >= MIB ? peak.stack_bytes : 0;
    const uint64_t shared_bytes = peak.shared_memory_bytes >= MIB ? peak.shared_memory_bytes : 0;
    const bool is_old = base->start.version == 1; /* it does not tell them from the rest */
    output_add(out, "  held      when it needed most, %s in:\n", DURATION(peak.time_ns));
    records_write_holders(out, (struct record *const *)&record, 1, AT_PEAK, MOST_LINES);
    write_term(out, '+', peak.other_bytes + peak.stack_bytes - stack_bytes,
               is_old ? "small allocations, stacks and plain mmap"
                      : "other small allocations, and free space in the heap");
    write_term(out, '+', stack_bytes, "stacks");
    write_term(out, '+', peak.code_bytes + peak.shared_memory_bytes - shared_bytes,
               is_old ? "code, mapped files and shared memory" : "code");
    write_term(out, '+', peak.file_bytes, "mapped files, which the kernel can drop");
    write_term(out, '+', shared_bytes, "shared memory");
    write_term(out, '+', peak.workspace_bytes, "Spillway's workspace");
    write_term(out, '-', peak.unseen_bytes, "allocated, but not yet seen in memory");
    write_term(out, '-', peak.away_bytes,
               base->gauges[GAUGE_AT_PEAK_SWAPPED_BYTES] > 0
                   ? "spilled or swapped, and not in memory"
                   : "spilled, and not in memory");
    write_term(out, '=', peak.rss_bytes, "resident");
    summary_untouched(out, base);
}

/* A process that dies well after its peak was not killed by what it held then. */
static void write_end_if_smaller(struct output *out, const struct record *record)
{
    const struct stored_sample *peak = &record->base->at_peak;
    const struct stored_sample end = sample_latest(record->base);
    if (!ending_is_abrupt(record) || end.time_ns <= peak->time_ns ||
        add_u64(sample_demand_bytes(&end), record->base->latest_parts.shared_memory_bytes) >=
            record->base->peak_demand_bytes / 10 * 9)
        return;
    output_add(out, "  at end    %s resident\n", SIZE(end.rss_bytes));
    records_write_holders(out, (struct record *const *)&record, 1, AT_END, MOST_LINES / 2);
}

static uint64_t flight_ns(const struct record *record, const struct stored_entry *call)
{
    return sub_u64(record->base->latest.time_ns, call->start_ns);
}

uint64_t flight_left_ns(const struct record *record, const struct stored_ring *ring)
{
    const struct stored_entry *call = ring_in_flight(ring);
    if (!call || !(call->flags & ENTRY_TIMED) || ring->progress_ppm == 0)
        return UNBOUNDED;
    return mul_u64(flight_ns(record, call) / ring->progress_ppm, 1000000 - ring->progress_ppm);
}

void flight_write(struct output *out, const struct record *record, const struct stored_ring *ring)
{
    const struct stored_entry *call = ring_in_flight(ring);
    output_shown(out, record->base->routines[call->routine]);
    output_add(out, " %s", SHAPE(call));
    if ((call->flags & ENTRY_TIMED) && flight_ns(record, call) > 0)
        output_add(out, ", %s in", DURATION(flight_ns(record, call)));
    const uint64_t left_ns = flight_left_ns(record, ring);
    if (left_ns != UNBOUNDED)
        output_add(out, ", %" PRIu32 "%% done", ring->progress_ppm / 10000);
    if (left_ns != UNBOUNDED && record->is_live)
        output_add(out, ", about %s left", DURATION(left_ns));
}

void flights_write(struct output *out, const struct record *record, size_t most)
{
    size_t count = 0;
    for (uint32_t i = 0; i < record->contents.ring_count; i++) {
        if (!ring_in_flight(record->rings[i]) || ++count > most)
            continue;
        output_add(out, "  %-9s thread %" PRIu32 ": ", count == 1 ? "in flight" : "",
                   record->rings[i]->tid);
        flight_write(out, record, record->rings[i]);
        output_add(out, "\n");
    }
    if (count > most)
        output_add(out, "%*sand %zu more\n", LABEL_COLUMNS, "", count - most);
}

void verdict_write(struct output *out, const struct record *record, struct what_if what_if)
{
    const struct ending ending = ending_of(record);
    summary_who(out, record->base);
    output_add(out, " %s, after %s.\n", ending.words, DURATION(record->base->latest.time_ns));
    if (record->damage)
        output_add(out, "  PARTIAL   %s\n", record->damage);
    summary_paragraph(out, "evidence", ending.evidence);
    output_add(out, "  memory    ");
    summary_peak(out, record->base);
    output_add(out, "\n");
    write_peak(out, record);
    write_end_if_smaller(out, record);
    flights_write(out, record, MOST_FLIGHTS);
    summary_obstacle(out, record->base);
    const struct recommendation recommendation = recommendation_for(record, what_if);
    summary_advice(out, &recommendation.advice);
    if (record->naming_note)
        summary_paragraph(out, "note", record->naming_note);
}
