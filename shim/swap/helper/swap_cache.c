#include "shim/swap/helper/internal.h"

#include "shim/swap/helper/swap_files.h"
#include "shim/swap/swap.h"

#include <fcntl.h>

static struct swap_cache {
    long io_fd;
    struct helper_list passed; /* joined spans, which a drop of everything else passes over */
    /* These date from the start of the last drop. */
    uint64_t kept_bytes;
    uint64_t read_bytes;
    uint64_t file_bytes;
    uint64_t dropped_ns;
} cache;

void swap_cache_prepare(void)
{
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/", (uint64_t)helper_program());
    kernel_path_append(path, "/io");
    cache = (struct swap_cache){.io_fd = RAW(SYS_openat, AT_FDCWD, path, O_RDONLY)};
    cache_drops_prepare();
}

uint64_t disk_read_bytes(void)
{
    char text[256] = "";
    RAW(SYS_pread64, cache.io_fd, text, sizeof text - 1, 0);
    uint64_t bytes = UNBOUNDED;
    kernel_text_fields(text, (const struct kernel_field[]){{"read_bytes", &bytes}, {0}});
    return bytes;
}

/* mincore() reports the pages that are mapped or cached. */
static uint64_t in_core_bytes(uintptr_t start, uintptr_t end)
{
    unsigned char flags[SURVEY_PAGES_AT_ONCE] = {0};
    uint64_t count = 0;
    for (size_t pages = 0; start < end; start += pages * SURVEY_PAGE_BYTES) {
        pages = min_u64((end - start) / SURVEY_PAGE_BYTES, sizeof flags);
        if (RAW(SYS_mincore, start, pages * SURVEY_PAGE_BYTES, flags) != 0)
            break;
        for (size_t i = 0; i < pages; i++)
            count += flags[i] & 1U;
    }
    return count * SURVEY_PAGE_BYTES;
}

void swap_cache_measure(const struct survey *survey)
{
    for (struct unit_piece piece = {0}; survey_next_piece(survey, &piece);)
        if (piece.unit->may_have_cache && piece.candidate->file >= 0 &&
            swap_file_is_open(piece.candidate->file))
            piece.unit->cached_bytes += (uint32_t)in_core_bytes(piece.start, piece.end);
    for (struct swap_unit *unit = survey->units.list;
         unit < survey->units.list + survey->units.count; unit++)
        unit->cached_bytes =
            (uint32_t)sub_u64(unit->cached_bytes, unit->clean_bytes + unit->changed_bytes);
}

static void drop(struct keyed span)
{
    cache_drops_add(swap_span_range(span));
}

static void drop_all_but_passed(void)
{
    const struct keyed *passed = cache.passed.items;
    for (int file = 0; file < SWAP_FILES_MOST; file++) {
        struct keyed rest = swap_span_of((struct swap_extent){file, 0}, UNBOUNDED);
        for (size_t i = spans_first_after(&cache.passed, rest.key);
             i < cache.passed.count && passed[i].key < rest.value; rest.key = passed[i++].value)
            drop((struct keyed){rest.key, passed[i].key});
        drop(rest);
    }
}

static void drop_changed_pages(const struct unit_piece *piece)
{
    struct dirty_search search = {0};
    for (struct keyed dirty = {piece->start, piece->end};
         survey_find_dirty(&search, &dirty) && dirty.key < dirty.value;
         dirty = (struct keyed){dirty.value, piece->end})
        drop(swap_span_of(swap_extent_at(piece->candidate, dirty.key), dirty.value - dirty.key));
}

/* The kernel looks at each cached page of a range, which is slow. So resident units are passed. */
static void start_dropping(const struct survey *survey, uint64_t file_bytes, bool is_everywhere)
{
    cache.passed.count = cache.kept_bytes = 0;
    for (size_t i = 0; i < survey->units.count; i++)
        cache.kept_bytes += swap_unit_unmapped_bytes(&survey->units.list[i]);
    for (struct unit_piece piece = {0}; survey_next_piece(survey, &piece);) {
        const struct swap_unit *unit = piece.unit;
        if (piece.candidate->file < 0 || unit->drops_cache ||
            (unit->resident_bytes == 0 && unit->cached_bytes == 0) ||
            (is_everywhere && swap_unit_unmapped_bytes(unit) == 0))
            continue;
        const struct keyed span =
            swap_span_of(swap_extent_at(piece.candidate, piece.start), piece.end - piece.start);
        helper_list_add(&cache.passed, &span, sizeof span);
        if (unit->drops_stale)
            drop_changed_pages(&piece);
    }
    spans_join(&cache.passed);
    drop_all_but_passed();
    cache.file_bytes = file_bytes;
    cache.read_bytes = disk_read_bytes();
    cache.dropped_ns = raw_now_ns();
}

void swap_cache_drop_chosen(const struct survey *survey, uint64_t file_bytes)
{
    start_dropping(survey, file_bytes, swap_state.has_forked);
}

void swap_cache_drop_unknown(const struct survey *survey, uint64_t file_bytes)
{
    start_dropping(survey, file_bytes, true);
}

uint64_t swap_cache_estimate_bytes(uint64_t file_bytes)
{
    return sub_u64(cache.kept_bytes + (disk_read_bytes() - cache.read_bytes) + cache.file_bytes,
                   file_bytes);
}

/* A forked child's reads are not counted, so there it goes by the clock. */
bool swap_cache_may_exceed(uint64_t most_bytes, uint64_t least_new_bytes, uint64_t file_bytes)
{
    if (swap_state.disk_used_bytes == 0 || cache_drops_are_pending())
        return false;
    if (cache.read_bytes == UNBOUNDED || swap_state.has_forked)
        return raw_now_ns() > cache.dropped_ns + BURST_PAUSE_NS;
    return swap_cache_estimate_bytes(file_bytes) >
           max_u64(most_bytes, cache.kept_bytes + least_new_bytes);
}
