#include "shim/swap/helper/internal.h"

#include "shim/swap/helper/swap_files.h"
#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

/* Memory is freed in steps of this size, so that the page cache never holds a whole batch. */
#define STEP_BYTES (16 * MIB)

/* Adjacent victims' part of one candidate. */
struct run {
    const struct candidate *candidate;
    uintptr_t start;
    uintptr_t end;
    struct swap_unit *first_unit;
    struct swap_unit *last_unit;
    bool has_changes;
    bool is_written;
    bool moves; /* to `extent`; otherwise it stays in the file that it has */
    struct swap_extent extent;
};

static struct evictor {
    uint64_t unit_bytes;
    uint64_t most_mappings;
    bool reads_wide;
    struct helper_list runs;
    struct helper_list ranges;
} evictor;

void swap_out_prepare(uint64_t unit_bytes)
{
    uint64_t most_mappings = 65530;
    kernel_file_lines_here((struct kernel_file){"/proc/sys/vm", "/max_map_count"},
                           kernel_take_number, &most_mappings);
    /* The rest is left to the program. */
    evictor = (struct evictor){.unit_bytes = unit_bytes, .most_mappings = most_mappings / 2};
}

void swap_out_bar(const struct survey *survey)
{
    for (size_t i = 0; i < survey->units.count; i++) {
        struct swap_unit *unit = &survey->units.list[i];
        unit->is_barred |=
            unit->resident_bytes > 0 && (unit->resident_bytes < evictor.unit_bytes / SMALL_PART ||
                                         is_busy(unit->start, unit->start + evictor.unit_bytes));
    }
}

static struct run *run_at(size_t index)
{
    return (struct run *)evictor.runs.items + index;
}

static bool add_run(const struct unit_piece *piece)
{
    const struct run run = {piece->candidate, piece->start, piece->end, .first_unit = piece->unit,
                            .last_unit = piece->unit};
    struct run *last = evictor.runs.count ? run_at(evictor.runs.count - 1) : NULL;
    if (!last || last->candidate != run.candidate || last->end != run.start ||
        run.end - last->start > STEP_BYTES)
        return helper_list_add(&evictor.runs, &run, sizeof run);
    last->end = run.end;
    last->last_unit = piece->unit;
    return true;
}

static bool list_runs(const struct survey *survey)
{
    evictor.runs.count = 0;
    for (struct unit_piece piece = {0}; survey_next_piece(survey, &piece);)
        if (piece.unit->is_victim && !add_run(&piece))
            return false;
    return true;
}

static bool add_range(uintptr_t start, uintptr_t end)
{
    return helper_list_add(&evictor.ranges, &(struct keyed){start, end}, sizeof(struct keyed));
}

/* Lists what is swapped and what is about to be, since the wrappers have to know beforehand. */
static bool announce_ranges(const struct survey *survey)
{
    evictor.ranges.count = 0;
    for (size_t i = 0; i < survey->candidate_count; i++) {
        const struct mapping *mapping = &survey->candidates[i].mapping;
        if (mapping->protection & PROT_EXEC)
            swapped_note_code();
        if (survey->candidates[i].file >= 0 && !add_range(mapping->start, mapping->end))
            return false;
    }
    for (size_t i = 0; i < evictor.runs.count; i++)
        if (!run_at(i)->candidate->is_mapped_file && !add_range(run_at(i)->start, run_at(i)->end))
            return false;
    sort_keyed(evictor.ranges.items, evictor.ranges.count);
    swapped_ranges_set(evictor.ranges.items, evictor.ranges.count);
    return true;
}

/*
 * Dirty pages hide their part of the file, so they are written there if nobody else can see it.
 * Discarding them would lose their soft-dirty bits, while all of a new mapping counts as written.
 */
static void write_in_place(struct run *run, uintptr_t *first_dirty, uintptr_t *dirty_end)
{
    const bool is_writable =
        run->candidate->file >= 0 && !run->candidate->tracks_writes &&
        swap_file_is_writable(swap_extent_at(run->candidate, run->start), run->end - run->start);
    struct dirty_search search = {0};
    *first_dirty = *dirty_end = 0;
    for (struct keyed dirty = {0, run->start}; dirty.value < run->end;) {
        dirty = (struct keyed){dirty.value, run->end};
        if (!survey_find_dirty(&search, &dirty))
            return;
        if (dirty.value == dirty.key)
            break;
        if (is_writable && !swap_file_write(swap_extent_at(run->candidate, dirty.key), dirty.key,
                                            dirty.value - dirty.key))
            return;
        *first_dirty = *first_dirty ? *first_dirty : dirty.key;
        *dirty_end = dirty.value;
    }
    run->has_changes = *first_dirty != 0;
    run->moves = !is_writable && run->has_changes;
    run->is_written = !run->moves;
}

static void write_run(struct run *run, size_t mapping_count, struct swap_outcome *outcome)
{
    uintptr_t first_dirty = 0;
    uintptr_t dirty_end = 0;
    if (run->candidate->is_mapped_file)
        run->is_written = true;
    else
        write_in_place(run, &first_dirty, &dirty_end);
    if (!run->moves || mapping_count > evictor.most_mappings)
        return;
    if (run->candidate->file < 0) { /* what was never touched takes no disk */
        run->start = first_dirty;
        run->end = dirty_end;
    }
    const uint64_t bytes = run->end - run->start;
    for (int tries = 0; tries < 2 && !run->is_written; tries++) /* the second in the next folder */
        run->is_written = swap_files_allocate(run->start, bytes, &run->extent) &&
                          swap_file_write(run->extent, run->start, bytes);
    outcome->lacked_disk = outcome->lacked_disk || !run->is_written;
}

/*
 * Whatever could refuse a mapping has had its say when `fresh` was made. A move that fails all the
 * same may have unmapped the old pages, and the program must not go on without them.
 */
static bool move_over(uintptr_t fresh, uintptr_t start, uint64_t bytes)
{
    CHECK(pause_holds(PAUSE_EVERY_THREAD) && write_gate_is_shut());
    if (!raw_failed(RAW(SYS_mremap, fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start)))
        return true;
    if (RAW(SYS_msync, start, bytes, MS_ASYNC) != -ENOMEM) {
        RAW(SYS_munmap, fresh, bytes);
        return false;
    }
    if (raw_failed(RAW(SYS_mremap, fresh, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start)))
        RAW(SYS_kill, helper_program(), SIGKILL);
    return true;
}

bool swap_replace(const struct mapping *mapping, uintptr_t fresh, uintptr_t start, uint64_t bytes)
{
    CHECK(!mapping->must_stay && mapping->start <= start && start + bytes <= mapping->end);
    if (mapping_advise_alike(mapping, fresh, bytes))
        return move_over(fresh, start, bytes);
    RAW(SYS_munmap, fresh, bytes);
    return false;
}

/* Maps a run from its file. core_dump_include() comes last, since its write prevents merging. */
static bool map_run(const struct run *run)
{
    const uint64_t bytes = run->end - run->start;
    const int protection = run->candidate->mapping.protection;
    const uintptr_t fresh = swap_file_map(run->extent, bytes, protection);
    if (!fresh)
        return false;
    if (evictor.reads_wide)
        RAW(SYS_madvise, fresh, bytes, MADV_HUGEPAGE);
    if (!(protection & PROT_WRITE))
        core_dump_include(fresh, bytes, protection);
    if (!swap_replace(&run->candidate->mapping, fresh, run->start, bytes))
        return false;
    if (protection & PROT_WRITE)
        core_dump_include(run->start, bytes, protection);
    return true;
}

static bool free_run(const struct run *run, struct swap_outcome *outcome)
{
    const uint64_t bytes = run->end - run->start;
    const struct candidate *candidate = run->candidate;
    CHECK(pause_holds(PAUSE_EVERY_THREAD) && write_gate_is_shut());
    CHECK(run->is_written && !swap_files_await_flush());
    CHECK(candidate->is_free && !is_busy(run->start, run->end));
    CHECK((!run->moves && candidate->file < 0) || may_be_swapped((const void *)run->start, bytes));
    if (run->moves) {
        if (!map_run(run))
            return false;
        outcome->newly_swapped_bytes += candidate->file < 0 ? bytes : 0;
    }
    if (candidate->is_mapped_file)
        return RAW(SYS_madvise, run->start, bytes, MADV_DONTNEED) == 0;
    if (candidate->file < 0)
        return true;
    /* Without a descriptor, only pages that are mapped can be taken out of the page cache. */
    if (!run->moves && !swap_file_is_open(candidate->file))
        RAW(SYS_madvise, run->start, bytes, ADVICE_PAGE_OUT);
    return run->moves || RAW(SYS_madvise, run->start, bytes, MADV_DONTNEED) == 0;
}

static void drop_cache(const struct run *run)
{
    const uint64_t bytes = run->end - run->start;
    if (run->moves && run->is_written)
        swap_span_drop_cache(swap_span_of(run->extent, bytes));
    if (run->candidate->file >= 0 && run->has_changes)
        swap_span_drop_cache(swap_span_of(swap_extent_at(run->candidate, run->start), bytes));
}

void swap_out_set_wide_reads(bool is_wide)
{
    evictor.reads_wide = is_wide;
}

struct swap_outcome swap_out(const struct survey *survey)
{
    struct swap_outcome outcome = {0};
    const bool is_ready = list_runs(survey) && swap_files_begin(survey) && announce_ranges(survey);
    const size_t count = is_ready ? evictor.runs.count : 0;
    size_t mapping_count = survey->mapping_count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (uint64_t bytes = 0; end < count && bytes < STEP_BYTES; end++) {
            write_run(run_at(end), mapping_count, &outcome);
            bytes += run_at(end)->end - run_at(end)->start;
            mapping_count += run_at(end)->moves ? 2 : 0;
        }
        const bool was_cached = swap_files_await_flush();
        const bool is_flushed = swap_files_flush();
        outcome.lacked_disk = outcome.lacked_disk || !is_flushed;
        for (const struct run *run = run_at(first); run < run_at(end); run++)
            if (!is_flushed || !run->is_written || !free_run(run, &outcome))
                for (struct swap_unit *unit = run->first_unit; unit <= run->last_unit; unit++)
                    unit->is_victim = false;
        for (size_t i = first; was_cached && end < count && i < end; i++)
            drop_cache(run_at(i));
    }
    for (size_t i = 0; i < survey->units.count; i++) {
        struct swap_unit *unit = &survey->units.list[i];
        unit->is_victim = unit->is_victim && is_ready;
        outcome.evicted_bytes += unit->is_victim ? unit->resident_bytes : 0;
    }
    return outcome;
}

void swap_tidy_up(const struct survey *survey)
{
    evictor.runs.count = 0;
    announce_ranges(survey);
    if (swap_files_begin(survey))
        swap_files_give_back();
}
