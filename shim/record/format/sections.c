#include "shim/record/format/format.h"

#include <errno.h>
#include <unistd.h>

#define BASE(field) (((struct record_base *)NULL)->field)
#define RING(field) (((struct stored_ring *)NULL)->field)
#define BASE_OFFSET(field) offsetof(struct record_base, field)
#define RING_OFFSET(field) offsetof(struct stored_ring, field)

/* clang-format off */
#define ONE(in, field) IN_##in, {in##_OFFSET(field), sizeof in(field), 1}, 0, 0
/* One row, of all the fields from `first` to just before `next`. */
#define FIELDS(in, first, next)                                                                    \
    IN_##in, {in##_OFFSET(first), in##_OFFSET(next) - in##_OFFSET(first), 1}, 0, 0
#define ROWS_OF(in, table)                                                                         \
    IN_##in, {in##_OFFSET(table), sizeof *in(table), sizeof in(table) / sizeof *in(table)}
#define TABLE(in, table) ROWS_OF(in, table), 0, 0
#define COUNTED(in, table, count) ROWS_OF(in, table), in##_OFFSET(count), sizeof in(count)

/* A section is known by its number here, so append, and never reorder. New ones have 0, {0, 0}. */
const struct section sections[] = {
    {ONE(BASE, start),                                     64, {1, 1}},
    {FIELDS(BASE, exit_status, counters),                  96, {1, 1}},
    {TABLE(BASE, counters),                                 8, {32, 32}},
    {TABLE(BASE, gauges),                                   8, {16, 16}},
    {ONE(BASE, limits),                                    48, {1, 1}},
    {ONE(BASE, latest),                                    88, {1, 1}},
    {ONE(BASE, at_peak),                                   88, {1, 1}},
    {ONE(BASE, exit_info),                                 24, {1, 1}},
    {ONE(BASE, worst_shortfall),                          320, {1, 1}},
    {FIELDS(BASE, clear, clear.counters),                   8, {1, 1}},
    {TABLE(BASE, clear.counters),                           8, {32, 32}},
    {TABLE(BASE, clear.ringless_calls),                     8, {128, 256}},
    {FIELDS(BASE, clear.read_bytes, ringless_calls),       16, {1, 1}},
    {TABLE(BASE, ringless_calls),                           8, {128, 256}},
    {COUNTED(BASE, routines, routine_count),               16, {128, 256}},
    {COUNTED(BASE, blas, blas_count),                     352, {4, 4}},
    {COUNTED(BASE, profile_notes, profile_note_count),    256, {4, 4}},
    {COUNTED(BASE, folders, folder_count),                256, {4, 4}},
    {ONE(BASE, process),                                23552, {1, 1}},
    {TABLE(BASE, retired.shapes),                         128, {128, 128}},
    {TABLE(BASE, retired.other_shapes),                   128, {128, 256}},
    {TABLE(BASE, retired.outcomes),                       128, {128, 256}},
    {COUNTED(BASE, samples, sample_count),                 88, {1024, 1024}},
    {COUNTED(BASE, modules, module_count),                512, {512, 512}},
    {COUNTED(BASE, sites, site_count),                    384, {2048, 4096}},
    {FIELDS(BASE, script_frame_count, latest_parts),       16, {0, 1}},
    {ONE(BASE, latest_parts),                              48, {0, 1}},
    {ONE(BASE, at_peak_parts),                             48, {0, 1}},
    {ONE(BASE, refusal),                                   40, {0, 1}},
    {ONE(BASE, thrashing),                                 32, {0, 1}},
    {COUNTED(BASE, samples_shared_bytes, sample_count),     8, {0, 1024}},
    {COUNTED(BASE, script_frames, script_frame_count),    256, {0, 2048}},
    {FIELDS(RING, head, totals),                          128, {1, 1}},
    {TABLE(RING, totals.shapes),                          128, {128, 128}},
    {TABLE(RING, totals.other_shapes),                    128, {128, 256}},
    {TABLE(RING, totals.outcomes),                        128, {128, 256}},
    {COUNTED(RING, entries, head),                         64, {1024, 1024}},
    {COUNTED(RING, details, detail_head),                 320, {128, 128}},
    {ONE(BASE, curve),                                      0, {0, 0}},
    {ONE(BASE, own_fullest),                                0, {0, 0}},
    {ONE(BASE, job_fullest),                                0, {0, 0}},
    {ONE(BASE, shared_memory_name),                         0, {0, 0}},
};
/* clang-format on */

const size_t section_count = sizeof sections / sizeof *sections;
static_assert(sizeof sections / sizeof *sections <= RECORD_SECTIONS, "a layout has room for all");

static uint64_t layout_hash(const struct stored_layout *layout)
{
    return RECORD_HASH_BETWEEN(layout, base_bytes, sections);
}

void layout_describe(struct stored_layout *layout)
{
    layout->base_bytes = sizeof(struct record_base);
    layout->ring_bytes = sizeof(struct stored_ring);
    for (size_t i = 0; i < section_count; i++)
        layout->sections[i] = sections[i].place;
    layout->hash = layout_hash(layout);
}

static void describe_old_version(struct stored_layout *layout, uint32_t version)
{
    uint32_t ends[] = {[IN_BASE] = 0, [IN_RING] = 0};
    for (size_t i = 0; i < section_count; i++) {
        const struct section *section = &sections[i];
        const uint32_t rows = section->old_rows[version != 1];
        layout->sections[i] =
            (struct stored_section){ends[section->home], section->old_row_bytes, rows};
        ends[section->home] += rows * section->old_row_bytes;
    }
    layout->base_bytes = (uint32_t)round_up(ends[IN_BASE], RECORD_ALIGNMENT);
    layout->ring_bytes = (uint32_t)round_up(ends[IN_RING], RECORD_ALIGNMENT);
}

static bool read_whole(int fd, void *into, size_t bytes, uint64_t offset)
{
    return TEMP_FAILURE_RETRY(pread(fd, into, bytes, (off_t)offset)) == (ssize_t)bytes;
}

bool layout_read(struct stored_layout *layout, int fd, uint32_t version)
{
    if (version > 2)
        return read_whole(fd, layout, sizeof *layout, BASE_OFFSET(layout)) &&
               layout->hash == layout_hash(layout);
    describe_old_version(layout, version);
    return true;
}

struct stored_range layout_find(const struct stored_layout *layout, enum section_home home,
                                size_t offset)
{
    for (size_t i = 0; i < section_count; i++) {
        const struct stored_section *own = &sections[i].place;
        const struct stored_section *stored = &layout->sections[i];
        if (sections[i].home != home || offset < own->offset)
            continue;
        const uint64_t row = (offset - own->offset) / own->row_bytes;
        const uint64_t in_row = (offset - own->offset) % own->row_bytes;
        if (row < min_u64(own->rows, stored->rows))
            return (struct stored_range){
                stored->offset + row * stored->row_bytes + in_row,
                sub_u64(min_u64(own->row_bytes, stored->row_bytes), in_row)};
    }
    return (struct stored_range){0};
}

bool layout_read_fields(const struct stored_layout *layout, int fd, size_t offset, void *into,
                        size_t bytes)
{
    const struct stored_range range = layout_find(layout, IN_BASE, offset);
    return range.bytes >= bytes && read_whole(fd, into, bytes, range.offset);
}
