#include "shim/swap/internal.h"

#include "shim/budget/budget.h"
#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

struct search {
    uintptr_t from;
    struct mapping found; /* it has no end if there is none */
};

static bool stop_at_swapped(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct search *search = argument;
    if (mapping->end <= search->from || swapped_file_of(mapping) < 0)
        return true;
    search->found = *mapping;
    return false;
}

static bool thaw_step(const struct mapping *mapping, uintptr_t start, uint64_t bytes)
{
    const uintptr_t fresh = swap_in_copy(start, bytes, mapping->protection);
    if (!fresh)
        return false;
    if (mapping_advise_alike(mapping, fresh, bytes) &&
        !raw_failed(RAW(SYS_mremap, fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start)))
        return true;
    RAW(SYS_munmap, fresh, bytes);
    return false;
}

/* It passes over the stack that it runs on, which on some processors is the caller's. */
static bool thaw_mapping(const struct mapping *mapping)
{
    const uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    bool is_thawed = !mapping->must_stay && (frame < mapping->start || frame >= mapping->end);
    for (uintptr_t at = mapping->start, end = 0; is_thawed && at < mapping->end; at = end) {
        const struct address_range own = own_memory_after(at); /* our threads may write to it */
        end = own.start <= at ? own.end
                              : min_u64(min_u64(at + SWAP_IN_STEP_BYTES, mapping->end), own.start);
        is_thawed = own.start <= at || thaw_step(mapping, at, end - at);
    }
    return is_thawed;
}

static bool find_swapped(struct search *search)
{
    search->found.end = 0;
    return mappings_read_in_full(stop_at_swapped, search);
}

static void thaw_mappings(void *result)
{
    bool are_thawed = true;
    struct search search = {0};
    for (; find_swapped(&search); search.from = search.found.end) {
        if (search.found.end == 0) {
            *(bool *)result = are_thawed;
            return;
        }
        are_thawed &= thaw_mapping(&search.found);
    }
}

/* The thread's own stack may be frozen too, and no handler may write to a step that is copied. */
bool thaw_all(void)
{
    struct search search = {0};
    if (find_swapped(&search) && search.found.end == 0)
        return true;
    bool are_thawed = false;
    sigset_t blocked;
    ranks_look();
    if (thread_is_programs_only() && !pages_may_be_pinned() && !ranks_can_write() &&
        !write_gate_has_writer())
        side_stack_run(thaw_mappings, &are_thawed, &blocked);
    return are_thawed;
}
