#include "shim/budget/internal.h"

/* Neighbours are told of a change in our promises once it comes to this. */
#define CLAIM_STEP_BYTES (8 * MIB)
/* A survey covers some 2,000 bytes in a nanosecond, so at this pace it takes 3% of the time. */
#define SURVEYED_BYTES_PER_NS 64
/* Between surveys, at most this part of the promised bytes is counted in RSS as well. */
#define SURVEY_ERROR_PART 64

/* The last time that the kernel was asked which of the heap's pages are resident. */
static struct {
    uint64_t taken_ns;
    uint64_t untracked_bytes; /* anonymous memory in RSS that was not in the table's blocks */
} survey;

/* From our claim as the neighbours last heard it. */
static _Atomic uint64_t told_promised_bytes;
static _Atomic uint64_t told_workspace_bytes;

uint64_t own_promised_bytes(const struct own_counts *own)
{
    const uint64_t admitted_bytes = own->admitted_bytes; /* first, so that none is missed */
    return allocation_table_totals().promised_bytes + admitted_bytes;
}

/* To neighbours, workspace that is leased but not yet mapped is one more promise. */
static uint64_t promised_in_claim(const struct own_counts *own)
{
    const uint64_t heap_bytes = swap_summary().can_swap ? 0 : own_promised_bytes(own);
    return heap_bytes + sub_u64(own->long_leased_bytes, told_workspace_bytes);
}

static uint64_t untracked_bytes(const struct own_counts *own, const struct reading *reading)
{
    return bound_less(reading->snapshot.rss_anonymous_bytes, reading->heap.granted_bytes -
                                                                 reading->heap.promised_bytes +
                                                                 own->workspace_bytes);
}

/*
 * Takes a snapshot, and surveys the heap if that is due. A survey takes time for every page that is
 * still promised, so it waits until it is cheap against the time since the last, or until the
 * program may have touched a part of them that matters.
 */
static void read_memory(const struct own_counts *own, struct reading *reading)
{
    reading->heap = allocation_table_totals();
    const uint64_t promised_bytes = reading->heap.promised_bytes;
    reading->is_exact = clock_now_ns() - survey.taken_ns >= promised_bytes / SURVEYED_BYTES_PER_NS;
    if (!reading->is_exact) {
        snapshot_take(&reading->snapshot);
        if (sub_u64(untracked_bytes(own, reading), survey.untracked_bytes) <=
            promised_bytes / SURVEY_ERROR_PART)
            return;
    }
    /* In this order, a page that is touched meanwhile counts twice rather than never. */
    reading->heap = allocation_table_survey();
    snapshot_take(&reading->snapshot);
    reading->is_exact = true;
    survey.taken_ns = clock_now_ns();
    survey.untracked_bytes = untracked_bytes(own, reading);
}

/*
 * Divides RSS into what is fixed, and what the swap or the pools' pager can take. With no pause,
 * all private memory is fixed.
 */
static void count_resident(struct claim *claim, const struct snapshot *snapshot,
                           uint64_t fixed_anonymous_bytes, uint64_t fixed_file_bytes)
{
    const uint64_t file_bytes = sub_u64(snapshot->rss_bytes, snapshot->rss_anonymous_bytes);
    claim->swappable_bytes = sub_u64(snapshot->rss_anonymous_bytes,
                                     add_u64(claim->workspace_bytes, fixed_anonymous_bytes));
    claim->spill_bytes = sub_u64(file_bytes, fixed_file_bytes);
    claim->held_bytes = sub_u64(snapshot->rss_bytes, claim->swappable_bytes + claim->spill_bytes +
                                                         claim->workspace_bytes);
}

void reading_take(const struct own_counts *own, struct reading *reading)
{
    reading->started_ns = clock_now_ns();
    const uint64_t workspace_before = own->workspace_bytes;
    uint64_t pauses = budget_pause_count();
    read_memory(own, reading);
    while (pauses != budget_pause_count()) {
        pauses = budget_pause_count();
        snapshot_take(&reading->snapshot);
    }
    const struct snapshot *snapshot = &reading->snapshot;
    struct claim claim = {.workspace_bytes = min_u64(workspace_before, own->workspace_bytes),
                          .spilled_bytes = spilled_total_bytes()};
    const struct swap_summary swap = swap_summary();
    reading->can_swap = swap.can_swap && snapshot->rss_anonymous_bytes != UNBOUNDED;
    if (snapshot->rss_bytes == UNBOUNDED) /* all that we know of is what we granted */
        claim.held_bytes = reading->heap.granted_bytes - reading->heap.promised_bytes;
    else
        count_resident(&claim, snapshot, reading->can_swap ? swap.fixed_anonymous_bytes : UNBOUNDED,
                       reading->can_swap ? swap.fixed_file_bytes : own->other_file_bytes);
    /* A process that is growing gets room to grow in before its neighbours hear from it again. */
    if (reading->can_swap)
        claim.demand_bytes =
            (claim.swappable_bytes + swap.swapped_bytes) / 2 * 3 + swap.mapped_bytes + 16 * MIB;
    reading->admitted_bytes = own->admitted_bytes;
    told_workspace_bytes = claim.workspace_bytes;
    told_promised_bytes = claim.promised_bytes = promised_in_claim(own);
    reading->claim = claim;
    reading->shares = limit_sharing_shares(snapshot, &claim);
    reading->taken_ns = clock_now_ns();
}

bool reading_claim_is_outdated(const struct own_counts *own)
{
    const uint64_t now_bytes = promised_in_claim(own);
    const uint64_t told_bytes = told_promised_bytes;
    return max_u64(now_bytes, told_bytes) - min_u64(now_bytes, told_bytes) >= CLAIM_STEP_BYTES;
}

void reading_post_claim(const struct own_counts *own, const struct reading *reading)
{
    struct claim claim = reading->claim;
    told_promised_bytes = claim.promised_bytes = promised_in_claim(own);
    limit_sharing_post(&reading->snapshot, &claim);
}
