#include "tools/report/internal.h"

#include <string.h>

static bool expect(struct record *record, bool holds, const char *damage)
{
    if (!holds && !record->damage)
        record->damage = damage;
    return holds;
}

static void end_text(struct record *record, char *text, size_t bytes)
{
    expect(record, memchr(text, '\0', bytes) != NULL, "a text in it is damaged");
    text[bytes - 1] = '\0';
}

#define END_TEXT(array) end_text(record, array, sizeof(array))
#define END_LIST(array) memset((array) + sizeof(array) - 2, 0, 2)

static void bound(struct record *record, uint32_t *count, uint32_t most)
{
    if (!expect(record, *count <= most, "a count in it is damaged"))
        *count = most;
}

/* A table may share its count with another, so one that the file lacks says nothing of that. */
static void bound_counts(struct record *record)
{
    for (size_t i = 0; i < section_count; i++) {
        const struct section *section = &sections[i];
        const uint32_t stored_rows = record->base->layout.sections[i].rows;
        if (section->home == IN_BASE && section->count_bytes > 0)
            bound(record, (uint32_t *)((char *)record->base + section->count_offset),
                  (uint32_t)min_u64(section->place.rows, stored_rows ? stored_rows : UNBOUNDED));
    }
}

static void check_process(struct record *record)
{
    struct stored_process *process = &record->base->process;
    if (!expect(record, stored_process_hash(process) == record->base->start.process_hash,
                "its description of the process is damaged"))
        process->kills_file[0] = '\0';
    END_TEXT(process->version);
    END_TEXT(process->host);
    END_TEXT(process->boot_id);
    END_TEXT(process->job);
    END_TEXT(process->kills_file);
    END_LIST(process->arguments);
    END_LIST(process->options);
    END_LIST(process->environment);
    process->argument_bytes = min_u64(process->argument_bytes, sizeof process->arguments - 2);
    if (process->guard > GUARD_OFF)
        process->guard = GUARD_BALANCED;
}

static void check_name_tables(struct record *record)
{
    struct record_base *base = record->base;
    END_TEXT(base->shared_memory_name);
    for (size_t i = 0; i < RECORD_ROUTINES; i++)
        END_TEXT(base->routines[i]);
    for (size_t i = 0; i < RECORD_NAMES; i++) {
        END_TEXT(base->blas[i].identity.implementation);
        END_TEXT(base->blas[i].identity.version);
        END_TEXT(base->blas[i].identity.architecture);
        END_TEXT(base->blas[i].identity.threading);
        END_TEXT(base->blas[i].path);
        END_TEXT(base->profile_notes[i]);
        END_TEXT(base->folders[i]);
    }
}

/* In a live record, a routine may have been named after we read the names. */
static bool knows_routine(struct record *record, uint32_t routine)
{
    const bool is_known = routine < record->base->routine_count;
    expect(record, is_known || record->is_live, "some of its calls are damaged");
    return is_known;
}

static void check_totals(struct record *record, struct stored_totals *totals)
{
    for (struct stored_tally *row = totals->shapes; row < totals->shapes + RECORD_SHAPES; row++) {
        if (row->calls > 0 && !knows_routine(record, row->routine))
            *row = (struct stored_tally){0};
    }
}

/* A wrong address would give a wrong line, so what fails its hash loses its addresses. */
static void check_modules(struct record *record)
{
    for (uint32_t i = 0; i < record->base->module_count; i++) {
        struct stored_module *module = &record->base->modules[i];
        const bool is_sound = module->hash == stored_module_hash(module) &&
                              module->build_id_bytes <= sizeof module->build_id;
        if (!expect(record, is_sound, "its list of modules is damaged"))
            *module = (struct stored_module){0};
        END_TEXT(module->path);
    }
}

static void check_site(struct record *record, struct stored_site *site)
{
    const bool is_sound =
        (site->kind == SITE_UNKNOWN && site->frame_count == 0) ||
        (site->kind <= SITE_MMAP && site->frame_count <= RECORD_FRAMES &&
         site->caller < site->frame_count && site->module_count <= record->base->module_count &&
         site->hash == stored_site_hash(site));
    if (!expect(record, is_sound, "some of its sites are damaged") || site->kind == SITE_UNKNOWN)
        site->kind = site->frame_count = site->caller = site->module_count = site->script[0] = 0;
    for (size_t depth = 0; depth < RECORD_SCRIPT_DEPTH && site->script[depth] != 0; depth++) {
        const uint16_t row = site->script[depth];
        if (!expect(record,
                    row < record->base->script_frame_count && record->base->script_frames[row].hash,
                    "some of its sites are damaged"))
            site->script[0] = 0;
    }
}

/* One that is damaged is left with a hash of 0. */
static void check_script_frames(struct record *record)
{
    for (uint32_t i = 1; i < record->base->script_frame_count; i++) {
        struct stored_script_frame *frame = &record->base->script_frames[i];
        if (frame->hash != stored_script_frame_hash(frame))
            *frame = (struct stored_script_frame){0};
        END_TEXT(frame->function);
        END_TEXT(frame->file);
    }
}

/* In a live record, the site may have been added after we read the sites. */
static void check_site_number(struct record *record, uint32_t *site)
{
    if (*site >= record->base->site_count)
        *site = 0;
}

static void check_sites(struct record *record)
{
    const struct record_base *base = record->base;
    uint64_t sum_bytes = 0;
    uint64_t largest_bytes = 0;
    for (uint32_t i = 0; i < base->site_count; i++) {
        struct stored_site *site = &record->base->sites[i];
        check_site(record, site);
        if (site_is_estimated(site))
            continue;
        sum_bytes = add_u64(sum_bytes, add_u64(site->heap_bytes, site->spilled_bytes));
        largest_bytes = max_u64(largest_bytes, site->peak_bytes);
    }
    /* A kill may fall between the update of a site and that of the totals: allow for one. */
    const uint64_t total_bytes = add_u64(base->latest.heap_bytes, base->latest.spilled_bytes);
    const uint64_t gap_bytes = max_u64(sum_bytes, total_bytes) - min_u64(sum_bytes, total_bytes);
    expect(record, record->is_live || gap_bytes <= largest_bytes, "its sites do not add up");
}

/* The writer may have been stopped while it halved the timeline. */
static void keep_samples_in_order(struct record_base *base)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < base->sample_count; i++) {
        const uint64_t time_ns = base->samples[i].time_ns;
        if (time_ns <= base->latest.time_ns &&
            (kept == 0 || time_ns > base->samples[kept - 1].time_ns))
            timeline_put(base, kept++, &base->samples[i], base->samples_shared_bytes[i]);
    }
    base->sample_count = kept;
}

void check_base(struct record *record)
{
    struct record_base *base = record->base;
    bound(record, &base->ring_count, RECORD_RINGS);
    bound_counts(record);
    check_process(record);
    check_name_tables(record);
    check_totals(record, &base->retired);
    check_modules(record);
    check_script_frames(record);
    check_sites(record);
    check_site_number(record, &base->refusal.site);
    check_site_number(record, &base->thrashing.site);
    keep_samples_in_order(base);
    /* An allocation can set the peak after the last sample. */
    base->latest.time_ns = max_u64(base->latest.time_ns, base->at_peak.time_ns);
    expect(record, !(base->start.flags & RECORD_LOST_RINGS),
           "the file could not grow, so some threads' calls were only counted");
}

void check_ring(struct record *record, struct stored_ring *ring)
{
    END_TEXT(ring->name);
    check_totals(record, &ring->totals);
    bound(record, &ring->progress_ppm, 1000000);
    for (size_t i = 0; i < min_u64(ring->head, RECORD_ENTRIES); i++) {
        struct stored_entry *entry = &ring->entries[i];
        if (!expect(record, entry->state <= ENTRY_DONE, "some of its calls are damaged") ||
            (entry->state != ENTRY_EMPTY && !knows_routine(record, entry->routine)))
            entry->state = ENTRY_EMPTY;
    }
}
