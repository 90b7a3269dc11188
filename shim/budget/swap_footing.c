#include "shim/budget/swap_footing.h"

#include <stdatomic.h>

static struct {
    atomic_bool can_swap;
    _Atomic uint64_t fixed_anonymous_bytes;
    _Atomic uint64_t fixed_file_bytes;
    _Atomic uint64_t swapped_bytes;
    _Atomic uint64_t library_bytes;
    _Atomic uint64_t capacity_bytes;
    _Atomic uint64_t least_margin_bytes;
    atomic_bool is_enforced;
    _Atomic uint64_t shared_bytes;
    _Atomic uint64_t pauses;
} known = {.capacity_bytes = UNBOUNDED};

struct swap_footing swap_footing(void)
{
    return (struct swap_footing){known.can_swap, known.fixed_anonymous_bytes,
                                 known.fixed_file_bytes, known.swapped_bytes, known.library_bytes};
}

void swap_footing_set(const struct swap_footing *footing)
{
    known.fixed_anonymous_bytes = footing->fixed_anonymous_bytes;
    known.fixed_file_bytes = footing->fixed_file_bytes;
    known.swapped_bytes = footing->swapped_bytes;
    known.library_bytes = footing->library_bytes;
    known.can_swap = footing->can_swap;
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
