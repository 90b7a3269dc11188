#include "shim/swap/helper/internal.h"

#include "shim/budget/budget.h"
#include "shim/spill/spill.h"
#include "shim/swap/helper/swap_files.h"
#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define LEAST_ANONYMOUS_BYTES (64 * KIB)
#define LEAST_LIBRARY_DATA_BYTES MIB
#define LEAST_STACK_BYTES (4 * MIB)
/* The stack grows from its lowest mapping, and its highest holds the arguments. */
#define STACK_END_BYTES (256 * KIB)

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_SWAPPED (UINT64_C(1) << 62)
#define PAGEMAP_FILE (UINT64_C(1) << 61)
#define PAGEMAP_GUARD (UINT64_C(1) << 58)
#define PAGEMAP_EXCLUSIVE (UINT64_C(1) << 56)
#define PAGEMAP_SOFT_DIRTY (UINT64_C(1) << 55)

enum { MOST_NODES = 1024 };

static struct surveyor {
    long pagemap_fd;
    uint64_t unit_bytes;
    struct helper_list candidates;
    struct helper_list units[2];
    unsigned turn;
    bool has_soft_dirty; /* the kernel has such bits */
    bool has_huge_cache; /* a swap file has had huge pages in the page cache */
} surveyor;

static struct stack_extent main_stack;

/* One pass over the mappings. */
struct mapping_walk {
    struct survey *survey;
    struct file_identity last_code; /* the library whose code came last */
    uintptr_t last_end;
    uintptr_t run_floor; /* the end of the last mapping before the last gap */
    bool swaps_stack;
    bool evicts_files; /* where the kernel enforces the limit, it does that itself */
    bool is_whole;
};

bool survey_prepare(uint64_t unit_bytes)
{
    surveyor = (struct surveyor){
        .pagemap_fd = RAW(SYS_openat, AT_FDCWD, "/proc/thread-self/pagemap", O_RDONLY),
        .unit_bytes = unit_bytes};
    /* A /proc that only imitates Linux's would not know that we have just written to our stack. */
    const unsigned char *state =
        survey_pages(round_down((uintptr_t)__builtin_frame_address(0), SURVEY_PAGE_BYTES), 1);
    return state && *state == PAGE_DIRTY;
}

const unsigned char *survey_pages(uintptr_t start, size_t pages)
{
    static uint64_t entries[SURVEY_PAGES_AT_ONCE];
    static unsigned char states[SURVEY_PAGES_AT_ONCE];
    const long bytes = (long)(pages * sizeof *entries);
    if (RAW(SYS_pread64, surveyor.pagemap_fd, entries, bytes,
            start / SURVEY_PAGE_BYTES * sizeof *entries) != bytes)
        return NULL;
    for (size_t i = 0; i < pages; i++) {
        const uint64_t entry = entries[i];
        surveyor.has_soft_dirty = surveyor.has_soft_dirty || (entry & PAGEMAP_SOFT_DIRTY);
        if (entry & PAGEMAP_GUARD)
            states[i] = PAGE_GUARD;
        else if (!(entry & PAGEMAP_PRESENT))
            states[i] = (entry & PAGEMAP_SWAPPED) ? PAGE_DIRTY_AWAY : PAGE_ABSENT;
        else if (entry & PAGEMAP_FILE)
            states[i] = PAGE_CLEAN;
        else
            states[i] = (entry & PAGEMAP_EXCLUSIVE) ? PAGE_DIRTY : PAGE_DIRTY_SHARED;
    }
    return states;
}

bool survey_find_dirty(struct dirty_search *search, struct keyed *found)
{
    const uintptr_t end = found->value;
    found->value = found->key;
    for (uintptr_t at = found->key; at < end; at += SURVEY_PAGE_BYTES) {
        if (at >= search->end) {
            const size_t pages = min_u64((end - at) / SURVEY_PAGE_BYTES, SURVEY_PAGES_AT_ONCE);
            *search =
                (struct dirty_search){at, at + pages * SURVEY_PAGE_BYTES, survey_pages(at, pages)};
        }
        if (!search->states)
            return false;
        const bool is_dirty =
            search->states[(at - search->start) / SURVEY_PAGE_BYTES] >= PAGE_DIRTY;
        if (!is_dirty && found->value > found->key)
            break;
        found->value = at + SURVEY_PAGE_BYTES;
        found->key = is_dirty ? found->key : found->value;
    }
    return true;
}

bool survey_next_piece(const struct survey *survey, struct unit_piece *piece)
{
    struct candidate *candidate = piece->candidate ? piece->candidate : survey->candidates;
    struct swap_unit *unit = piece->unit ? piece->unit : survey->units.list;
    while (candidate < survey->candidates + survey->candidate_count &&
           unit < survey->units.list + survey->units.count) {
        const uintptr_t unit_end = unit->start + surveyor.unit_bytes;
        const uintptr_t start = max_u64(unit->start, candidate->mapping.start);
        const uintptr_t end = min_u64(unit_end, candidate->mapping.end);
        if (candidate->is_free && start < end && start >= piece->end) {
            *piece = (struct unit_piece){candidate, unit, start, end};
            return true;
        }
        if (unit_end <= candidate->mapping.end)
            unit++;
        else
            candidate++;
    }
    return false;
}

struct stack_extent survey_main_stack(void)
{
    return main_stack;
}

/* OpenBLAS asks for the local node for its buffers, which is what any memory gets anyway. */
static bool has_numa_policy(const struct mapping *mapping)
{
    int mode = MPOL_DEFAULT;
    char nodes[MOST_NODES / 8] = {0};
    if (RAW(SYS_get_mempolicy, &mode, nodes, MOST_NODES, mapping->start, MPOL_F_ADDR) == -EINVAL)
        return true;
    return mode != MPOL_DEFAULT && mode != MPOL_LOCAL &&
           !(mode == MPOL_PREFERRED && pages_all_zero(nodes, sizeof nodes));
}

/* The helper writes to our static data during a pause, so that must stay where it is. */
static void avoid_our_data(struct mapping *mapping)
{
    const uintptr_t end = round_up((uintptr_t)_end, SURVEY_PAGE_BYTES);
    if (mapping->start < end && mapping->end > (uintptr_t)__ehdr_start)
        mapping->start = min_u64(end, mapping->end);
}

static void keep_ends_of_stack(struct mapping *mapping, const char *name,
                               const struct mapping_walk *walk)
{
    const bool is_highest = strcmp(name, "[stack]") == 0;
    const bool is_lowest = mapping->start != walk->last_end;
    if (!walk->swaps_stack ||
        (is_highest && is_lowest && mapping->end - mapping->start < LEAST_STACK_BYTES)) {
        mapping->start = mapping->end;
        return;
    }
    if (is_highest && main_stack.top == 0)
        main_stack =
            (struct stack_extent){walk->run_floor, mapping->end - STACK_END_BYTES, mapping->end};
    mapping->start += is_lowest ? STACK_END_BYTES : 0;
    mapping->end = max_u64(mapping->start, mapping->end - (is_highest ? STACK_END_BYTES : 0));
}

/* Narrows a mapping that is not swapped to the part that could be. False if there is none. */
static bool narrow(struct mapping *mapping, const char *name, const struct mapping_walk *walk)
{
    const bool is_anonymous = mapping->file.inode == 0;
    const int protection = mapping->protection & ~PROT_EXEC;
    if (!mapping->is_private || mapping->must_stay || protection != (PROT_READ | PROT_WRITE) ||
        (protection != mapping->protection && !swap_files_can_hold_code()) ||
        mapping->anonymous_bytes == 0 ||
        !(is_anonymous || is_same_file(mapping->file, walk->last_code)))
        return false;
    if (mapping->grows_down)
        keep_ends_of_stack(mapping, name, walk);
    avoid_our_data(mapping);
    return mapping->end - mapping->start >=
               (is_anonymous ? LEAST_ANONYMOUS_BYTES : LEAST_LIBRARY_DATA_BYTES) &&
           !has_numa_policy(mapping);
}

/* Whether a file has its unchanged pages. */
static bool is_backed(const struct candidate *candidate)
{
    return candidate->file >= 0 || candidate->is_mapped_file;
}

static bool take_mapping(const struct mapping *mapping, const char *name, void *argument)
{
    struct mapping_walk *walk = argument;
    struct survey *survey = walk->survey;
    struct candidate candidate = {.mapping = *mapping, .file = swapped_file_of(mapping)};
    candidate.tracks_writes = surveyor.has_soft_dirty && !mapping->is_soft_dirty;
    if (mapping->start != walk->last_end)
        walk->run_floor = walk->last_end;
    if (candidate.file >= 0) {
        candidate.is_free =
            !mapping->must_stay && (mapping->protection & PROT_READ) && !has_numa_policy(mapping);
        surveyor.has_huge_cache = surveyor.has_huge_cache || mapping->huge_file_bytes > 0;
        survey->swapped_bytes += mapping->end - mapping->start;
        survey->absent_bytes += sub_u64(mapping->end - mapping->start, mapping->resident_bytes);
    } else if (walk->evicts_files && mapped_file_is_data(mapping)) {
        candidate.is_free = candidate.is_mapped_file = true;
        survey->mapped_bytes += mapping->end - mapping->start;
    } else {
        candidate.is_free = narrow(&candidate.mapping, name, walk);
    }
    if (candidate.file >= 0 || candidate.is_free)
        walk->is_whole = helper_list_add(&surveyor.candidates, &candidate, sizeof candidate);

    survey->private_bytes +=
        candidate.file >= 0 ? mapping->end - mapping->start : mapping->anonymous_bytes;
    const uint64_t file_bytes = mapping->resident_bytes - mapping->anonymous_bytes;
    if (!candidate.is_free)
        survey->fixed_anonymous_bytes += mapping->anonymous_bytes;
    if (is_backed(&candidate) && candidate.is_free)
        survey->clean_bytes += file_bytes;
    else if (!mapping->is_private && pool_touching((const void *)mapping->start, 1))
        survey->pool_bytes += file_bytes;
    else
        survey->fixed_file_bytes += file_bytes;
    if (mapped_file_can_be_released(mapping))
        survey->library_bytes += file_bytes;
    if (survey->obstacle == OBSTACLE_NONE)
        survey->obstacle = obstacle_in_mapping(mapping, name);
    if ((mapping->protection & (PROT_EXEC | PROT_WRITE)) == PROT_EXEC && mapping->file.inode != 0)
        walk->last_code = mapping->file;
    walk->last_end = mapping->end;
    survey->mapping_count++;
    return walk->is_whole;
}

static struct swap_unit *unit_at(struct helper_list *units, uintptr_t address)
{
    const struct swap_unit fresh = {.start = round_down(address, surveyor.unit_bytes)};
    const struct swap_unit *list = units->items;
    if ((units->count == 0 || list[units->count - 1].start != fresh.start) &&
        !helper_list_add(units, &fresh, sizeof fresh))
        return NULL;
    return (struct swap_unit *)units->items + units->count - 1;
}

/* Counts pages that lie in one unit. `states` is NULL if all are dirty, or all are absent. */
static bool count_pages(struct helper_list *units, const struct candidate *candidate,
                        uintptr_t start, const unsigned char *states, size_t pages)
{
    size_t counts[PAGE_GUARD + 1] = {0};
    if (!states)
        counts[candidate->mapping.resident_bytes > 0 ? PAGE_DIRTY : PAGE_ABSENT] = pages;
    uint32_t runs = !states && candidate->mapping.resident_bytes > 0;
    for (size_t i = 0; states && i < pages; i++) {
        counts[states[i]]++;
        runs += states[i] != PAGE_ABSENT && (i == 0 || states[i - 1] == PAGE_ABSENT);
    }
    const size_t shared = candidate->mapping.shared_bytes > 0 ? counts[PAGE_DIRTY_SHARED] : 0;
    const size_t resident =
        counts[PAGE_DIRTY] + shared + (is_backed(candidate) ? counts[PAGE_CLEAN] : 0);
    if (resident == 0 && candidate->file < 0 && counts[PAGE_GUARD] == 0)
        return true;
    struct swap_unit *unit = unit_at(units, start);
    if (unit) {
        unit->resident_bytes += (uint32_t)(resident * SURVEY_PAGE_BYTES);
        if (candidate->file >= 0) {
            unit->clean_bytes += (uint32_t)(counts[PAGE_CLEAN] * SURVEY_PAGE_BYTES);
            unit->changed_bytes += (uint32_t)((resident - counts[PAGE_CLEAN]) * SURVEY_PAGE_BYTES);
            unit->reads_huge_pages |=
                surveyor.has_huge_cache && candidate->mapping.reads_huge_pages;
            unit->absent_bytes += (uint32_t)(counts[PAGE_ABSENT] * SURVEY_PAGE_BYTES);
        }
        unit->runs += runs;
        unit->is_barred = unit->is_barred || counts[PAGE_GUARD] > 0;
        unit->is_swapped = unit->is_swapped || candidate->file >= 0;
        unit->is_shared = unit->is_shared || shared > resident / 2;
    }
    return unit != NULL;
}

/* mincore() passes over untouched memory far faster than pagemap does. */
static bool is_untouched(uintptr_t start, size_t pages)
{
    unsigned char flags[SURVEY_PAGES_AT_ONCE];
    return RAW(SYS_mincore, start, pages * SURVEY_PAGE_BYTES, flags) == 0 &&
           !memchr(flags, 1, pages);
}

static bool count_candidate(struct helper_list *units, const struct candidate *candidate)
{
    const struct mapping *mapping = &candidate->mapping;
    const bool is_uniform =
        (mapping->resident_bytes == 0 && !mapping->has_attributes) ||
        (mapping->anonymous_bytes == mapping->end - mapping->start && mapping->shared_bytes == 0);
    /* A unit is passed over whole or not at all, since mincore() does not show guard pages. */
    const uint64_t window_bytes = (uint64_t)SURVEY_PAGES_AT_ONCE * SURVEY_PAGE_BYTES;
    const bool is_sparse = !is_uniform && surveyor.unit_bytes <= window_bytes &&
                           mapping->file.inode == 0 && !mapping->has_attributes &&
                           mapping->resident_bytes < (mapping->end - mapping->start) / 2;
    for (uintptr_t start = mapping->start; start < mapping->end;) {
        const size_t pages =
            min_u64(mapping->end - start, window_bytes - start % window_bytes) / SURVEY_PAGE_BYTES;
        if (is_sparse && is_untouched(start, pages)) {
            start += pages * SURVEY_PAGE_BYTES;
            continue;
        }
        const unsigned char *states = is_uniform ? NULL : survey_pages(start, pages);
        if (!is_uniform && !states)
            return false;
        for (size_t done = 0, step = 0; done < pages; done += step) {
            const uint64_t left_bytes = surveyor.unit_bytes - start % surveyor.unit_bytes;
            step = min_u64(pages - done, left_bytes / SURVEY_PAGE_BYTES);
            if (!count_pages(units, candidate, start, states ? states + done : NULL, step))
                return false;
            start += step * SURVEY_PAGE_BYTES;
        }
    }
    return true;
}

/* A swapped piece of the stack would count against `ulimit -d`, which the stack does not. */
static bool has_data_limit(void)
{
    struct rlimit data = {0};
    RAW(SYS_prlimit64, helper_program(), RLIMIT_DATA, NULL, &data);
    return data.rlim_cur != RLIM_INFINITY;
}

bool survey_take(struct survey *survey)
{
    struct survey taken = {0};
    struct mapping_walk walk = {.survey = &taken,
                                .swaps_stack = !has_data_limit(),
                                .evicts_files = !budget_capacity().is_enforced,
                                .is_whole = true};
    struct helper_list *units = &surveyor.units[1 - surveyor.turn];
    survey->candidate_count = surveyor.candidates.count = units->count = 0; /* the list may move */
    if (!mappings_read_in_full(take_mapping, &walk) || !walk.is_whole || taken.mapping_count == 0)
        return false;
    taken.candidates = surveyor.candidates.items;
    taken.candidate_count = surveyor.candidates.count;
    for (size_t i = 0; i < taken.candidate_count; i++)
        if (taken.candidates[i].is_free && !count_candidate(units, &taken.candidates[i]))
            return false;
    taken.units = (struct swap_units){units->items, units->count};
    for (size_t i = 0; i < units->count; i++)
        taken.swappable_bytes += taken.units.list[i].resident_bytes;
    surveyor.turn = 1 - surveyor.turn;
    *survey = taken;
    return true;
}
