#include "shim/swap/internal.h"

#include <stdatomic.h>

enum { USES_MOST = 64 }; /* the bits of a set */

struct use {
    _Atomic uintptr_t start;
    _Atomic uintptr_t end;
};

static struct use brief[USES_MOST];
static atomic_size_t brief_noted;
static size_t brief_applied;

static struct use lasting[USES_MOST];
static _Atomic uint64_t lasting_set;

static void set_use(struct use *use, const void *start, uint64_t bytes)
{
    atomic_store_explicit(&use->start, (uintptr_t)start, memory_order_relaxed);
    atomic_store_explicit(&use->end, (uintptr_t)start + bytes, memory_order_relaxed);
}

void swap_note_use(const void *start, uint64_t bytes)
{
    set_use(&brief[brief_noted++ % USES_MOST], start, bytes);
}

void swap_begin_use(uint64_t *held, const void *start, uint64_t bytes)
{
    swap_note_use(start, bytes);
    for (uint64_t set = lasting_set; set != UINT64_MAX;) {
        const int index = __builtin_ctzll(~set);
        if (atomic_compare_exchange_weak(&lasting_set, &set, set | UINT64_C(1) << index)) {
            set_use(&lasting[index], start, bytes);
            *held |= UINT64_C(1) << index;
            return;
        }
    }
}

void swap_end_uses(uint64_t *held)
{
    if (*held)
        lasting_set &= ~*held;
    *held = 0;
}

void swap_uses_apply(const struct replacement *policy, struct swap_units units, uint64_t unit_bytes)
{
    const size_t noted = brief_noted;
    for (size_t i = max_u64(brief_applied, sub_u64(noted, USES_MOST)); i < noted; i++)
        swap_policy_note_use(policy, units, round_down(brief[i % USES_MOST].start, unit_bytes),
                             brief[i % USES_MOST].end, true);
    brief_applied = noted;
    for (size_t i = 0; i < USES_MOST; i++)
        if (lasting_set >> i & 1U)
            swap_policy_note_use(policy, units, round_down(lasting[i].start, unit_bytes),
                                 lasting[i].end, false);
}

void swap_uses_after_fork_in_child(void)
{
    lasting_set = 0;
}
