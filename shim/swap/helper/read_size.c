#include "shim/swap/helper/internal.h"

#include <sys/mman.h>

static struct chooser {
    struct swap_reads reads;
    uint64_t read_bytes; /* by the program, at the last choice */
    uint64_t used_bytes; /* since then */
    bool any_is_by_page;
} chooser;

void read_size_prepare(void)
{
    chooser = (struct chooser){.read_bytes = disk_read_bytes()};
}

void read_size_note_use(uint64_t bytes)
{
    chooser.used_bytes += bytes;
}

static bool has_much_on_disk(const struct survey *survey, uint64_t capacity_bytes)
{
    return survey->absent_bytes > capacity_bytes / 2;
}

bool read_size_is_stale(const struct survey *survey, uint64_t capacity_bytes)
{
    if (!chooser.any_is_by_page && !has_much_on_disk(survey, capacity_bytes))
        return false;
    const uint64_t read_bytes = disk_read_bytes();
    return read_bytes != UNBOUNDED &&
           read_bytes - chooser.read_bytes >
               (chooser.any_is_by_page ? CHUNK_BYTES / 2 : 2 * swap_batch_bytes(capacity_bytes));
}

static void advise(struct mapping *mapping, bool is_by_page, bool is_wide)
{
    const uint64_t bytes = mapping->end - mapping->start;
    if (is_by_page != mapping->reads_pages)
        RAW(SYS_madvise, mapping->start, bytes, is_by_page ? MADV_RANDOM : MADV_NORMAL);
    if (is_wide != mapping->reads_huge_pages)
        RAW(SYS_madvise, mapping->start, bytes, is_wide ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    mapping->reads_pages = is_by_page;
    mapping->reads_huge_pages = is_wide;
}

/* Sets each candidate's `returns`, and gives those of all units. */
static struct returns count_returns(const struct survey *survey, uint64_t unit_bytes)
{
    struct returns all = {0};
    for (struct unit_piece piece = {0}; survey_next_piece(survey, &piece);)
        returns_add(&piece.candidate->returns, piece.unit, unit_bytes);
    for (size_t i = 0; i < survey->units.count; i++) {
        returns_add(&all, &survey->units.list[i], unit_bytes);
        survey->units.list[i].returned_bytes = 0;
    }
    return all;
}

/* In a crowd, a mapping with open runs goes by page, and stays so if it turns out to be walked. */
static bool wants_pages(const struct candidate *candidate, struct returns all,
                        uint64_t capacity_bytes)
{
    const struct returns own = candidate->returns;
    const bool was_by_page = candidate->mapping.reads_pages;
    return swap_reads_is_by_page(was_by_page, own) ||
           (was_by_page
                ? swap_reads_is_crowded(all, capacity_bytes) && walks_cross(&candidate->mapping)
                : swap_reads_overflows(all, capacity_bytes) && 2 * own.open_runs > own.runs);
}

void read_size_choose(const struct survey *survey, uint64_t unit_bytes, uint64_t capacity_bytes)
{
    const uint64_t read_bytes = disk_read_bytes();
    if (read_bytes == UNBOUNDED) /* nothing would prompt a change back */
        return;
    const struct returns all = count_returns(survey, unit_bytes);
    const bool overflows = swap_reads_overflows(all, capacity_bytes);
    swap_reads_observe(&chooser.reads, capacity_bytes, read_bytes - chooser.read_bytes,
                       swap_reads_is_crowded(all, capacity_bytes) ? 0 : chooser.used_bytes);
    chooser = (struct chooser){.reads = chooser.reads, .read_bytes = read_bytes};
    swap_out_set_wide_reads(chooser.reads.is_wide);

    struct candidate *const end = survey->candidates + survey->candidate_count;
    uint64_t votes[2] = {0};
    for (const struct candidate *candidate = survey->candidates; candidate < end; candidate++)
        votes[wants_pages(candidate, all, capacity_bytes)] += candidate->returns.returned_bytes;
    /* It is touches that count, and one that is read with its neighbours brings in many pages. */
    const bool are_most_by_page = votes[true] * PAGES_PER_FETCH > votes[false];
    for (struct candidate *candidate = survey->candidates; candidate < end; candidate++) {
        if (candidate->file < 0)
            continue;
        /* One that nothing has come back to is likely to be used as most of the others are. */
        const bool follows_others =
            candidate->returns.returned_bytes == 0 && all.returned_bytes > 0;
        const bool is_by_page =
            has_much_on_disk(survey, capacity_bytes) &&
            (follows_others ? are_most_by_page && (overflows || candidate->mapping.reads_pages)
                            : wants_pages(candidate, all, capacity_bytes));
        advise(&candidate->mapping, is_by_page, chooser.reads.is_wide && !is_by_page);
        chooser.any_is_by_page = chooser.any_is_by_page || is_by_page;
    }
}

void read_size_reset(const struct survey *survey)
{
    for (size_t i = 0; i < survey->candidate_count; i++)
        if (survey->candidates[i].file >= 0 && survey->candidates[i].mapping.reads_pages)
            advise(&survey->candidates[i].mapping, false, false);
}
