#include "shim/swap/read_size.h"

#include "planner/paging.h"
#include "planner/swap_bounds.h"
#include "planner/swap_reading.h"
#include "shim/os/raw.h"
#include "shim/swap/stray_cache.h"
#include "shim/swap/swap_out.h"

#include <sys/mman.h>

static struct chooser {
    struct swap_reading reading;
    uint64_t read_bytes;     /* by the program, at the last choice */
    uint64_t returned_bytes; /* since then */
    bool any_is_by_page;
} chooser;

void read_size_prepare(void)
{
    chooser = (struct chooser){.read_bytes = disk_read_bytes()};
}

void read_size_note_returns(uint64_t bytes)
{
    chooser.returned_bytes += bytes;
}

static bool can_waste_much(const struct survey *survey, uint64_t capacity_bytes)
{
    return survey->absent_bytes > capacity_bytes / LEAST_ABSENT_PART;
}

bool read_size_is_stale(const struct survey *survey, uint64_t capacity_bytes)
{
    if (!chooser.any_is_by_page && !can_waste_much(survey, capacity_bytes))
        return false;
    const uint64_t read_bytes = disk_read_bytes();
    return read_bytes != UNBOUNDED &&
           read_bytes - chooser.read_bytes >
               (chooser.any_is_by_page ? MOST_BY_PAGE_BYTES : 2 * swap_batch_bytes(capacity_bytes));
}

/* `first` is a unit at or before the tract, and is moved on. Tracts are in order of address. */
static struct returns returns_to(const struct tract *tract, struct swap_units units, size_t *first,
                                 uint64_t unit_bytes)
{
    struct returns returns = {0};
    while (*first < units.count && units.list[*first].start + unit_bytes <= tract->area.start)
        ++*first;
    for (size_t i = *first; i < units.count && units.list[i].start < tract->area.end; i++) {
        if (units.list[i].returned_bytes == 0)
            continue;
        returns.resident_bytes += units.list[i].resident_bytes;
        returns.unit_bytes += unit_bytes;
        returns.returned_bytes += units.list[i].returned_bytes;
        returns.runs += units.list[i].runs;
    }
    return returns;
}

static void advise(const struct area *area, bool is_by_page, bool is_wide)
{
    const uint64_t bytes = area->end - area->start;
    if (is_by_page != area->reads_pages)
        RAW(SYS_madvise, area->start, bytes, is_by_page ? MADV_RANDOM : MADV_NORMAL);
    if (is_wide != area->reads_huge_pages)
        RAW(SYS_madvise, area->start, bytes, is_wide ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void read_size_choose(const struct survey *survey, uint64_t unit_bytes, uint64_t capacity_bytes)
{
    const uint64_t read_bytes = disk_read_bytes();
    if (read_bytes == UNBOUNDED) /* nothing would prompt a change back */
        return;
    swap_reading_observe(&chooser.reading, capacity_bytes, read_bytes - chooser.read_bytes,
                         chooser.returned_bytes);
    chooser = (struct chooser){.reading = chooser.reading, .read_bytes = read_bytes};
    swap_out_set_reading(chooser.reading.is_wide);
    for (size_t i = 0, first = 0; i < survey->tract_count; i++) {
        const struct tract *tract = &survey->tracts[i];
        if (tract->file < 0)
            continue;
        const bool is_by_page =
            can_waste_much(survey, capacity_bytes) &&
            swap_reading_is_by_page(tract->area.reads_pages,
                                    returns_to(tract, survey->units, &first, unit_bytes));
        advise(&tract->area, is_by_page, chooser.reading.is_wide && !is_by_page);
        chooser.any_is_by_page = chooser.any_is_by_page || is_by_page;
    }
    for (size_t i = 0; i < survey->units.count; i++)
        survey->units.list[i].returned_bytes = 0;
}

void read_size_reset(const struct survey *survey)
{
    for (size_t i = 0; i < survey->tract_count; i++)
        if (survey->tracts[i].file >= 0 && survey->tracts[i].area.reads_pages)
            advise(&survey->tracts[i].area, false, false);
}
