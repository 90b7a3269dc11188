#include "planner/paging/paging.h"

#include <stdatomic.h>

#define NEAREST_BYTES (4 * MIB)

enum { BINS_PER_DOUBLING = 8 };

/* The greatest distance in a bin. */
static uint64_t reach_of(size_t bin)
{
    return NEAREST_BYTES / BINS_PER_DOUBLING * (BINS_PER_DOUBLING + bin % BINS_PER_DOUBLING)
           << bin / BINS_PER_DOUBLING;
}

static bool ends_before(uint64_t bins, const void *distance_bytes)
{
    return bins == 0 || reach_of(bins - 1) < *(const uint64_t *)distance_bytes;
}

static uint64_t absent_bytes(const struct refaults *refaults)
{
    return add_u64(refaults->pool_absent_bytes, refaults->swap_absent_bytes);
}

void refaults_note_return(struct refaults *refaults, uint64_t evicted_before_bytes, uint64_t bytes)
{
    const uint64_t distance_bytes = sub_u64(refaults->evicted_bytes, evicted_before_bytes);
    refaults->returned_bytes[bisect_last(0, CURVE_BINS, ends_before, &distance_bytes)] += bytes;
}

static void add_share(struct curve_part *part, uint64_t bytes, uint64_t all_bytes,
                      const struct curve_part *cost)
{
    const double share = (double)bytes / (double)all_bytes;
    part->disk_bytes += (uint64_t)(share * (double)cost->disk_bytes);
    part->waited_ns += (uint64_t)(share * (double)cost->waited_ns);
}

uint64_t curve_add(struct curve *curve, struct refaults *refaults, uint64_t moved_bytes,
                   const struct curve_part *cost)
{
    uint64_t bins[CURVE_BINS];
    uint64_t returned_bytes = 0;
    for (size_t i = 0; i < CURVE_BINS; i++)
        returned_bytes += bins[i] = atomic_exchange(&refaults->returned_bytes[i], 0);
    /* What came back had another page evicted in its place. */
    const uint64_t other_bytes = sub_u64(moved_bytes, returned_bytes);
    const uint64_t all_bytes = 2 * returned_bytes + other_bytes;
    if (all_bytes == 0)
        return 0;
    for (size_t i = 0; i < CURVE_BINS; i++) {
        add_share(&curve->returns[i], 2 * bins[i], all_bytes, cost);
        curve->returned_bytes[i] += bins[i];
    }
    curve->evicted_bytes = refaults->evicted_bytes;
    add_share(&curve->rest, other_bytes, all_bytes, cost);
    curve->most_absent_bytes = max_u64(curve->most_absent_bytes, absent_bytes(refaults));
    return returned_bytes;
}

/* A double rounds the largest counts up to 2^64, which does not convert back. */
static uint64_t share_of(uint64_t count, double share)
{
    const double part = share * (double)count;
    return part < (double)UINT64_MAX ? (uint64_t)part : UINT64_MAX;
}

static void add_part(struct curve_part *sum, const struct curve_part *part, double share)
{
    sum->disk_bytes = add_u64(sum->disk_bytes, share_of(part->disk_bytes, share));
    sum->waited_ns = add_u64(sum->waited_ns, share_of(part->waited_ns, share));
}

static double share_beyond(uint64_t more_bytes, uint64_t reach_bytes)
{
    return (double)sub_u64(reach_bytes, more_bytes) / (double)max_u64(reach_bytes, 1);
}

/*
 * To keep a page, the added memory must also hold what was evicted after it and has not come back
 * by then. That is at most its whole distance, and at least what the run's other returns suggest,
 * which is exact for a program that has no phases. A page that needs more may stay too: in a loop,
 * the policy keeps as much as fits. With scattered touches it can't choose so well.
 */
struct curve_part curve_cost_with(const struct curve *curve, uint64_t more_bytes,
                                  uint64_t enough_bytes, bool is_hopeful)
{
    const uint64_t most_bytes = min_u64(curve->most_absent_bytes, enough_bytes);
    struct curve_part sum = {0};
    uint64_t away_bytes = curve->evicted_bytes; /* of all, what stayed away for this long */
    double needed_bytes = 0;
    for (size_t i = 0; i < CURVE_BINS; i++) {
        needed_bytes += (double)(reach_of(i) - (i > 0 ? reach_of(i - 1) : 0)) * (double)away_bytes /
                        (double)max_u64(curve->evicted_bytes, 1);
        away_bytes = sub_u64(away_bytes, curve->returned_bytes[i]);
        const uint64_t least_bytes = min_u64((uint64_t)needed_bytes, most_bytes);
        const uint64_t likely_bytes = least_bytes / 2 + min_u64(reach_of(i), most_bytes) / 2;
        const double share = share_beyond(more_bytes, is_hopeful ? least_bytes : likely_bytes);
        add_part(&sum, &curve->returns[i], is_hopeful || share == 0 ? share : (1 + share) / 2);
    }
    if (!is_hopeful)
        add_part(&sum, &curve->rest, share_beyond(more_bytes, most_bytes));
    return sum;
}
