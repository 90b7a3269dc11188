#include "shim/alloc/statics.h"

#include "config/settings.h"
#include "shim/alloc/admit.h"
#include "shim/alloc/explain.h"
#include "shim/alloc/regions.h"
#include "shim/budget/allocation_table.h"
#include "shim/pager/governor.h"
#include "shim/record/record.h"
#include "shim/spill/chunk.h"
#include "shim/swap/raw_code.h"

#include <link.h>

enum { AREAS_MOST = 16 };

struct areas {
    size_t count;
    struct {
        uintptr_t start;
        uintptr_t end;
    } list[AREAS_MOST];
};

static int collect(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct areas *areas = argument;
    const uint64_t least_bytes =
        max_u64(settings()->threshold_bytes, LARGE_REGION_BYTES + 2 * CHUNK_BYTES);
    for (size_t i = 0; i < info->dlpi_phnum && areas->count < AREAS_MOST; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || segment->p_flags != (PF_R | PF_W) ||
            segment->p_memsz - segment->p_filesz < least_bytes)
            continue;
        areas->list[areas->count].start = info->dlpi_addr + segment->p_vaddr + segment->p_filesz;
        areas->list[areas->count++].end = info->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    return 0;
}

/* They exist already and can't be refused, so with no disk they stay as they are. */
static bool spill(const struct allocation *area, const struct admission *admission)
{
    const uintptr_t first = round_up((uintptr_t)area->start, CHUNK_BYTES);
    const uintptr_t end = round_down((uintptr_t)area->start + area->bytes, CHUNK_BYTES);
    struct disk_search search;
    if (region_replace((char *)first, end - first, &search)) {
        governor_wake();
        explain_spill(area->bytes, area->site, admission);
        return true;
    }
    if (!admission->placement.fits_heap_without_window) {
        explain_full(area->bytes, area->site, admission, &search, true);
        record_count(COUNTER_FULL_TRIED, 1);
    }
    return false;
}

static void place(uintptr_t start, uintptr_t end)
{
    const struct allocation area = {.start = (char *)start,
                                    .bytes = end - start,
                                    .site = record_site_static((const void *)start)};
    const struct admission admission = admit_to_heap((struct heap_growth){
        .bytes = area.bytes, .data_credit_bytes = area.bytes, .block_bytes = area.bytes});
    const bool fits = admission.placement.fits_heap;
    const bool spilled = !fits && raw_code_allows_pool() && spill(&area, &admission);
    if (!spilled) {
        record_untouched(area.site, (int64_t)area.bytes, RESIDENCE_HEAP);
        allocation_table_add(&area); /* untouched, they are promised like any other grant */
        budget_settle(fits ? area.bytes : 0);
    }
    record_allocated(area.site, area.bytes, spilled ? RESIDENCE_SPILL : RESIDENCE_HEAP);
}

bool statics_are_large(void)
{
    struct areas areas = {.count = 0};
    dl_iterate_phdr(collect, &areas);
    return areas.count > 0;
}

void statics_place(void)
{
    struct areas areas = {.count = 0};
    dl_iterate_phdr(collect, &areas);
    for (size_t i = 0; i < areas.count; i++)
        place(areas.list[i].start, areas.list[i].end);
}
