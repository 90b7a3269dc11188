#include "shim/alloc/internal.h"

#include "shim/pager/pager.h"
#include "shim/swap/obstacles/obstacles.h"

#include <link.h>

enum { MAPPINGS_MOST = 16 };

struct mappings {
    size_t count;
    struct {
        uintptr_t start;
        uintptr_t end;
    } list[MAPPINGS_MOST];
};

static int collect(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct mappings *mappings = argument;
    const uint64_t least_bytes =
        max_u64(settings()->threshold_bytes, LARGE_REGION_BYTES + 2 * CHUNK_BYTES);
    for (size_t i = 0; i < info->dlpi_phnum && mappings->count < MAPPINGS_MOST; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD || segment->p_flags != (PF_R | PF_W) ||
            segment->p_memsz - segment->p_filesz < least_bytes)
            continue;
        mappings->list[mappings->count].start =
            info->dlpi_addr + segment->p_vaddr + segment->p_filesz;
        mappings->list[mappings->count++].end =
            info->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    return 0;
}

/* Moves static arrays to disk. They can't be refused, so with no disk they stay as they are. */
static bool spill(const struct allocation *mapping, const struct admission *admission)
{
    const uintptr_t first = round_up((uintptr_t)mapping->start, CHUNK_BYTES);
    const uintptr_t end = round_down((uintptr_t)mapping->start + mapping->bytes, CHUNK_BYTES);
    struct disk_search search;
    if (region_replace((char *)first, end - first, &search)) {
        governor_wake();
        explain_spill(mapping->bytes, mapping->site, admission);
        return true;
    }
    if (!needs_no_pool(&admission->placement, &search)) {
        explain_full(mapping->bytes, mapping->site, admission, &search, true);
        record_count(COUNTER_FULL_TRIED, 1);
    }
    return false;
}

static void place(uintptr_t start, uintptr_t end)
{
    const struct allocation mapping = {.start = (char *)start,
                                       .bytes = end - start,
                                       .site = record_site_static((const void *)start)};
    const struct admission admission = admit_to_heap((struct heap_growth){
        .bytes = mapping.bytes, .data_credit_bytes = mapping.bytes, .block_bytes = mapping.bytes});
    const bool fits = admission.placement.fits_heap;
    const bool spilled = !fits && raw_code_allows_pool() && spill(&mapping, &admission);
    if (!spilled) {
        record_untouched(mapping.site, (int64_t)mapping.bytes, RESIDENCE_HEAP);
        allocation_table_add(&mapping); /* untouched, they are promised like any other grant */
        budget_settle(fits ? mapping.bytes : 0);
    }
    record_allocated(mapping.site, mapping.bytes, spilled ? RESIDENCE_SPILL : RESIDENCE_HEAP);
}

bool statics_are_large(void)
{
    struct mappings mappings = {.count = 0};
    dl_iterate_phdr(collect, &mappings);
    return mappings.count > 0;
}

void statics_place(void)
{
    struct mappings mappings = {.count = 0};
    dl_iterate_phdr(collect, &mappings);
    for (size_t i = 0; i < mappings.count; i++)
        place(mappings.list[i].start, mappings.list[i].end);
}
