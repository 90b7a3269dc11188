#include "shim/swap/helper/internal.h"

#include "shim/swap/helper/swap_files.h"
#include "shim/swap/obstacles/obstacles.h"
#include "shim/swap/swap.h"

/* A page of zeroes is only read, which makes it present and takes no memory. */
static void copy_pages(char *into, const char *from, uint64_t bytes)
{
    for (uint64_t at = 0; at < bytes; at += SURVEY_PAGE_BYTES)
        if (pages_all_zero(from + at, SURVEY_PAGE_BYTES))
            (void)*(volatile char *)(into + at);
        else
            memcpy(into + at, from + at, SURVEY_PAGE_BYTES);
}

uintptr_t swap_in_copy(uintptr_t start, uint64_t bytes, int protection)
{
    const long fresh = RAW(SYS_mmap, NULL, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (raw_failed(fresh))
        return 0;
    const bool can_read = RAW(SYS_mprotect, start, bytes, protection | PROT_READ) == 0;
    if (can_read)
        copy_pages((char *)fresh, (const char *)start, bytes);
    RAW(SYS_mprotect, start, bytes, protection);
    if (can_read && RAW(SYS_mprotect, fresh, bytes, protection) == 0)
        return (uintptr_t)fresh;
    RAW(SYS_munmap, fresh, bytes);
    return 0;
}

static void make_anonymous(const struct candidate *candidate, uintptr_t start, uint64_t bytes)
{
    const uintptr_t fresh = swap_in_copy(start, bytes, candidate->mapping.protection);
    if (fresh && swap_replace(&candidate->mapping, fresh, start, bytes))
        swap_span_drop_cache(swap_span_of(swap_extent_at(candidate, start), bytes));
}

static void swap_in_candidate(const struct candidate *candidate, uintptr_t start, uintptr_t end,
                              bool keeps_dirty)
{
    struct dirty_search search = {0};
    for (struct keyed kept = {0}; start < end; start = kept.value) {
        const uintptr_t step_end = min_u64(end, start + SWAP_IN_STEP_BYTES);
        kept = (struct keyed){keeps_dirty ? start : step_end, step_end};
        if (!survey_find_dirty(&search, &kept))
            return;
        if (kept.key > start)
            make_anonymous(candidate, start, kept.key - start);
    }
}

static bool has_outside_writer(void)
{
    return sharers_remain() || write_gate_is_bypassed() || ranks_obstacle() == OBSTACLE_MPI;
}

/* Another process could write to any page meanwhile. A page that is pinned for a write is dirty. */
void swap_in(const struct survey *survey, uintptr_t start, uintptr_t end)
{
    if (has_outside_writer())
        return;
    const bool keeps_dirty = is_lasting(swap_state.obstacle) && pages_may_be_pinned();
    for (size_t i = 0; i < survey->candidate_count; i++) {
        const struct candidate *candidate = &survey->candidates[i];
        if (candidate->file >= 0 && !candidate->mapping.must_stay)
            swap_in_candidate(candidate, max_u64(start, candidate->mapping.start),
                              min_u64(end, candidate->mapping.end), keeps_dirty);
    }
}

/* Has the kernel copy each page, so no write is lost. Not if a forked process may need the file. */
static bool detach_from_file(const struct candidate *candidate)
{
    const uint64_t bytes = candidate->mapping.end - candidate->mapping.start;
    const struct swap_extent extent = swap_extent_at(candidate, candidate->mapping.start);
    if (!swap_file_is_writable(extent, bytes) ||
        is_busy(candidate->mapping.start, candidate->mapping.end))
        return false;
    for (struct keyed data = {extent.offset, extent.offset + bytes};
         swap_file_find_data(candidate->file, &data);
         data = (struct keyed){data.value, extent.offset + bytes})
        if (RAW(SYS_madvise, candidate->mapping.start + data.key - extent.offset,
                data.value - data.key, ADVICE_POPULATE_WRITE) != 0)
            return false;
    return swap_file_clear(extent, bytes);
}

bool swap_in_all(struct survey *survey)
{
    swap_in(survey, 0, UINTPTR_MAX);
    if (!survey_take(survey))
        return false;
    if (!has_outside_writer())
        swap_tidy_up(survey);
    const bool knows_files = swap_files_begin(survey);
    bool is_safe = true;
    for (size_t i = 0; i < survey->candidate_count; i++)
        if (survey->candidates[i].file >= 0)
            is_safe &= knows_files && detach_from_file(&survey->candidates[i]);
    return is_safe;
}
