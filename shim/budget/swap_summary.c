#include "shim/budget/budget.h"

#include <stdatomic.h>

static struct {
    atomic_bool can_swap;
    _Atomic uint64_t fixed_anonymous_bytes;
    _Atomic uint64_t fixed_file_bytes;
    _Atomic uint64_t swapped_bytes;
    _Atomic uint64_t library_bytes;
    _Atomic uint64_t mapped_bytes;
    _Atomic uint64_t capacity_bytes;
    _Atomic uint64_t least_margin_bytes;
    atomic_bool is_enforced;
    _Atomic uint64_t shared_bytes;
    _Atomic uint64_t pauses;
} known = {.capacity_bytes = UNBOUNDED};

struct swap_summary swap_summary(void)
{
    return (struct swap_summary){known.can_swap,         known.fixed_anonymous_bytes,
                                 known.fixed_file_bytes, known.swapped_bytes,
                                 known.library_bytes,    known.mapped_bytes};
}

void swap_summary_set(const struct swap_summary *summary)
{
    known.fixed_anonymous_bytes = summary->fixed_anonymous_bytes;
    known.fixed_file_bytes = summary->fixed_file_bytes;
    known.swapped_bytes = summary->swapped_bytes;
    known.library_bytes = summary->library_bytes;
    known.mapped_bytes = summary->mapped_bytes;
    known.can_swap = summary->can_swap;
}

struct capacity budget_capacity(void)
{
    return (struct capacity){known.capacity_bytes, known.least_margin_bytes, known.is_enforced,
                             known.shared_bytes};
}

void budget_capacity_set(struct capacity capacity)
{
    known.capacity_bytes = capacity.bytes;
    known.least_margin_bytes = capacity.least_margin_bytes;
    known.is_enforced = capacity.is_enforced;
    known.shared_bytes = capacity.shared_bytes;
}

void budget_note_pause(void)
{
    known.pauses++;
}

uint64_t budget_pause_count(void)
{
    return known.pauses;
}
