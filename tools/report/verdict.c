#include "tools/report/verdict.h"

#include "config/size.h"
#include "shim/os/clock.h"
#include "shim/record/format/summary.h"
#include "tools/report/ending.h"
#include "tools/report/names.h"
#include "tools/report/recommendation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HOLDERS = 6, MOST_FLIGHTS = 64 };

struct holder {
    const struct place *place;
    const struct place *caller; /* NULL unless all its stacks agree */
    uint64_t bytes, spilled_bytes;
};

static int by_falling_bytes(const void *left, const void *right)
{
    const uint64_t a = ((const struct holder *)left)->bytes;
    const uint64_t b = ((const struct holder *)right)->bytes;
    return (a < b) - (a > b);
}

/* The next line of the program's own, if it has line numbers. */
static const struct place *caller_of(const struct named_site *site)
{
    for (size_t i = 1; i < site->place_count; i++) {
        const struct place *place = &site->places[i];
        if (!place_is_wrapper(place))
            return place->line > 0 || place->function[0] ? place : NULL;
    }
    return NULL;
}

static void add_holder(struct holder *holders, size_t *count, const struct named_site *site,
                       struct holding holding)
{
    const struct place *caller = caller_of(site);
    struct holder *holder = holders;
    while (holder < holders + *count && !places_are_same(holder->place, site->places))
        holder++;
    if (holder == holders + *count)
        holders[(*count)++] = (struct holder){.place = site->places, .caller = caller};
    if (holder->caller && !(caller && places_are_same(holder->caller, caller)))
        holder->caller = NULL;
    holder->bytes = add_u64(holder->bytes, add_u64(holding.heap_bytes, holding.spilled_bytes));
    holder->spilled_bytes = add_u64(holder->spilled_bytes, holding.spilled_bytes);
}

static void write_holder(struct output *out, const struct holder *holder)
{
    output_add(out, "%*s%10s  ", LABEL_COLUMNS, "", SIZE(holder->bytes));
    place_write(out, holder->place);
    if (holder->caller) {
        output_add(out, ", from ");
        place_write(out, holder->caller);
    }
    if (holder->spilled_bytes == holder->bytes)
        output_add(out, " (spilled)");
    else if (holder->spilled_bytes > 0)
        output_add(out, " (%s spilled)", SIZE(holder->spilled_bytes));
    output_add(out, "\n");
}

void holders_write(struct output *out, struct record *const *records, size_t count,
                   enum moment moment, size_t most)
{
    size_t site_count = 0;
    for (size_t i = 0; i < count; i++)
        site_count += records[i]->contents.site_count;
    struct holder *holders = must_allocate(site_count, sizeof *holders);
    size_t holder_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct contents *contents = &records[i]->contents;
        for (uint32_t number = 0; number < contents->site_count; number++) {
            const struct stored_site *site = &contents->base->sites[number];
            const struct holding holding =
                moment == AT_PEAK ? site_at_peak(contents->base, site)
                                  : (struct holding){site->heap_bytes, site->spilled_bytes};
            if (holding.heap_bytes > 0 || holding.spilled_bytes > 0)
                add_holder(holders, &holder_count, &contents->names[number], holding);
        }
    }
    qsort(holders, holder_count, sizeof *holders, by_falling_bytes);
    uint64_t rest_bytes = 0;
    for (size_t i = 0; i < holder_count; i++) {
        if (i < most)
            write_holder(out, &holders[i]);
        else
            rest_bytes = add_u64(rest_bytes, holders[i].bytes);
    }
    if (holder_count > most)
        output_add(out, "%*s%10s  %zu more site%s\n", LABEL_COLUMNS, "", SIZE(rest_bytes),
                   holder_count - most, plural(holder_count - most));
    free(holders);
}

static void write_term(struct output *out, char sign, uint64_t bytes, const char *words)
{
    if (bytes > 0)
        output_add(out, "%*c %10s  %s\n", LABEL_COLUMNS - 1, sign, SIZE(bytes), words);
}

static void write_peak(struct output *out, const struct record *record)
{
    const struct stored_sample *tracked = &record->base->at_peak;
    const struct stored_sample peak = sample_at_peak(record->base);
    const struct parts parts = sample_parts(&peak);
    const uint64_t untracked_bytes =
        sub_u64(sample_demand_bytes(&peak), add_u64(tracked->heap_bytes, tracked->spilled_bytes));
    output_add(out, "  held      when it needed most, %s in:\n", DURATION(peak.time_ns));
    holders_write(out, (struct record *const *)&record, 1, AT_PEAK, MOST_HOLDERS);
    write_term(out, '+', untracked_bytes, "small allocations, stacks and plain mmap");
    write_term(out, '+', parts.mapped_bytes, "code, mapped files and shared memory");
    write_term(out, '+', parts.workspace_bytes, "Spillway's workspace");
    write_term(out, '-', peak.heap_bytes - parts.heap_bytes,
               "allocated, but not yet seen in memory");
    write_term(out, '-', peak.spilled_bytes - parts.spill_bytes,
               peak.spilled_bytes > tracked->spilled_bytes ? "spilled or swapped, and not in memory"
                                                           : "spilled, and not in memory");
    write_term(out, '=', peak.rss_bytes, "resident");
}

/* A process that dies well after its peak was not killed by what it held then. */
static void write_end_if_smaller(struct output *out, const struct record *record)
{
    const struct stored_sample *peak = &record->base->at_peak;
    const struct stored_sample end = sample_latest(record->base);
    if (!ending_is_abrupt(record) || end.time_ns <= peak->time_ns ||
        sample_demand_bytes(&end) >= record->base->peak_demand_bytes / 10 * 9)
        return;
    output_add(out, "  at end    %s resident\n", SIZE(end.rss_bytes));
    holders_write(out, (struct record *const *)&record, 1, AT_END, MOST_HOLDERS / 2);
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
    for (size_t i = 0; i < recommendation.sentence_count; i++)
        summary_paragraph(out, i == 0 ? "next" : "", recommendation.sentences[i]);
    if (record->naming_note)
        summary_paragraph(out, "note", record->naming_note);
}
