#include "shim/record/format/format.h"

#include <string.h>

static void sort_sites(struct contents *contents)
{
    const struct stored_site *sites = contents->base->sites;
    uint16_t *order = contents->sites_by_peak;
    for (uint32_t site = 0; site < contents->site_count; site++) {
        uint32_t at = site;
        for (; at > 0 && sites[order[at - 1]].peak_bytes < sites[site].peak_bytes; at--)
            order[at] = order[at - 1];
        order[at] = (uint16_t)site;
    }
}

void contents_add_up(struct contents *contents)
{
    const struct record_base *base = contents->base;
    contents->routine_count = base->routine_count;
    contents->site_count = base->site_count;
    sort_sites(contents);
    if (contents_retired_threads(contents) > 0)
        totals_add(&contents->totals, &base->retired, contents->routine_count);
    for (uint32_t i = 0; i < contents->ring_count; i++) {
        if (contents->rings[i]->epoch == base->start.epoch)
            totals_add(&contents->totals, &contents->rings[i]->totals, contents->routine_count);
    }
    for (uint32_t i = 0; i < contents->routine_count; i++) {
        const struct stored_tally ringless = {
            .calls = sub_u64(base->ringless_calls[i], base->clear.ringless_calls[i])};
        tally_add(&contents->totals.other_shapes[i], &ringless);
    }
}

struct stored_tally contents_routine(const struct contents *contents, uint32_t routine)
{
    return totals_of_routine(&contents->totals, routine);
}

uint64_t contents_counter(const struct contents *contents, enum counter counter)
{
    return sub_u64(contents->base->counters[counter], contents->base->clear.counters[counter]);
}

uint64_t contents_read_bytes(const struct contents *contents)
{
    return sub_u64(contents->base->latest.read_bytes, contents->base->clear.read_bytes);
}

uint64_t contents_written_bytes(const struct contents *contents)
{
    return sub_u64(contents->base->latest.written_bytes, contents->base->clear.written_bytes);
}

uint64_t contents_retired_threads(const struct contents *contents)
{
    return contents->base->retired_epoch == contents->base->start.epoch
               ? contents->base->retired_threads
               : 0;
}

const struct stored_entry *ring_in_flight(const struct stored_ring *ring)
{
    const struct stored_entry *newest = &ring->entries[(ring->head - 1) % RECORD_ENTRIES];
    return ring->head > ring->first && newest->state == ENTRY_RUNNING ? newest : NULL;
}

uint64_t ring_oldest(const struct contents *contents, const struct stored_ring *ring)
{
    if (ring->epoch != contents->base->start.epoch)
        return ring->head - (ring_in_flight(ring) != NULL);
    return max_u64(ring->first, sub_u64(ring->head, RECORD_ENTRIES));
}

const struct stored_detail *ring_detail(const struct stored_ring *ring, uint64_t sequence)
{
    if (!(ring->entries[sequence % RECORD_ENTRIES].flags & ENTRY_PLANNED))
        return NULL;
    for (size_t i = 0; i < min_u64(ring->detail_head, RECORD_DETAILS); i++) {
        if (ring->details[i].sequence == sequence)
            return &ring->details[i];
    }
    return NULL;
}

bool base_has_events(const struct record_base *base)
{
    return base->ring_count > 0 || (base->start.flags & RECORD_LOST_RINGS) ||
           base->counters[COUNTER_PAUSES] > 0 || base_pause_obstacle(base) != OBSTACLE_NONE ||
           (base->refusal.count > 0 && !base_has_succeeded(base));
}

bool base_is_notable(const struct record_base *base)
{
    return base_has_events(base) || base->peak_spilled_bytes > 0 ||
           max_u64(base->peak_rss_bytes, base->peak_tracked_bytes) >= NOTABLE_BYTES;
}

struct limit tightest_limit(const struct stored_limits *limits)
{
    const struct limit all[] = {{limits->option_bytes, "limit", "SPILLWAY_LIMIT"},
                                {limits->job_bytes, "job_limit", "SPILLWAY_JOB_LIMIT"},
                                {limits->cgroup_bytes, "cgroup", "the cgroup's limit"},
                                {limits->system_bytes, "system", "the machine's memory"}};
    struct limit tightest = {UNBOUNDED, "none", ""};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
        if (all[i].bytes < tightest.bytes)
            tightest = all[i];
    }
    return tightest;
}

uint64_t overshoot_bytes(const struct record_base *base)
{
    const struct stored_limits *limits = &base->limits;
    const uint64_t peak_bytes =
        limits->changed_ns != 0 ? limits->peak_since_bytes : base->peak_rss_bytes;
    return max_u64(sub_u64(peak_bytes, tightest_limit(limits).bytes),
                   limits->earlier_overshoot_bytes);
}

uint64_t base_shared_memory_bytes(const struct record_base *base)
{
    return max_u64(
        base->own_fullest.shared_memory_bytes,
        max_u64(base->at_peak_parts.shared_memory_bytes, base->latest_parts.shared_memory_bytes));
}

struct parts sample_parts(const struct stored_sample *sample)
{
    const uint64_t anonymous_bytes = min_u64(sample->anonymous_bytes, sample->rss_bytes);
    const uint64_t file_bytes = sample->rss_bytes - anonymous_bytes;
    struct parts parts = {
        .heap_bytes = min_u64(sub_u64(sample->heap_bytes, sample->promised_bytes), anonymous_bytes),
        .spill_bytes =
            min_u64(min_u64(sample->spill_resident_bytes, sample->spilled_bytes), file_bytes),
    };
    parts.workspace_bytes = min_u64(sample->workspace_bytes, anonymous_bytes - parts.heap_bytes);
    parts.untracked_bytes = anonymous_bytes - parts.heap_bytes - parts.workspace_bytes;
    parts.mapped_bytes = file_bytes - parts.spill_bytes;
    return parts;
}

struct stored_sample sample_with_swap(struct stored_sample sample, uint64_t swapped_bytes)
{
    sample.heap_bytes -= min_u64(swapped_bytes, sub_u64(sample.heap_bytes, sample.promised_bytes));
    sample.spilled_bytes = add_u64(sample.spilled_bytes, swapped_bytes);
    return sample;
}

/* A page that was rewritten is the heap's again, though it keeps its place on disk. */
static struct stored_sample with_swap_and_parts(struct stored_sample sample, uint64_t swapped_bytes,
                                                const struct stored_parts *parts)
{
    const uint64_t rewritten_bytes = min_u64(parts->rewritten_bytes, swapped_bytes);
    sample.spilled_bytes = add_u64(sample.spilled_bytes, rewritten_bytes);
    return sample_with_swap(sample, swapped_bytes - rewritten_bytes);
}

struct stored_sample sample_latest(const struct record_base *base)
{
    return with_swap_and_parts(
        base->latest, __atomic_load_n(&base->gauges[GAUGE_SWAPPED_BYTES], __ATOMIC_RELAXED),
        &base->latest_parts);
}

struct stored_sample sample_at_peak(const struct record_base *base)
{
    return with_swap_and_parts(base->at_peak, base->gauges[GAUGE_AT_PEAK_SWAPPED_BYTES],
                               &base->at_peak_parts);
}

uint64_t sample_demand_bytes(const struct stored_sample *sample)
{
    return add_u64(add_u64(sample->heap_bytes, sample->spilled_bytes),
                   sample_parts(sample).untracked_bytes);
}

struct holding site_at_peak(const struct record_base *base, const struct stored_site *site)
{
    if (site->peak_serial == base->peak_serial && base->peak_serial > 0)
        return (struct holding){site->at_peak_heap_bytes, site->at_peak_spilled_bytes,
                                site->at_peak_untouched_bytes};
    return (struct holding){site->heap_bytes, site->spilled_bytes, site->untouched_bytes};
}

const struct stored_module *module_at(const struct record_base *base, size_t count,
                                      uint64_t address)
{
    for (size_t i = count; i-- > 0;) {
        const struct stored_module *module = &base->modules[i];
        if (module->start <= address && address < module->end)
            return module;
    }
    return NULL;
}

const struct stored_module *site_module(const struct record_base *base,
                                        const struct stored_site *site, size_t frame)
{
    return module_at(base, site->module_count, site->frames[frame]);
}

bool module_has(const struct stored_module *module, enum runtime_trait trait)
{
    return runtime_has(trait, path_last_part(module->path));
}

static const struct {
    const char *name, *words;
} outcomes[RECORD_OUTCOMES] = {
    [OUTCOME_SMALL] = {"small", "small"},
    [OUTCOME_FITS] = {"fits", "it fitted"},
    [OUTCOME_BLOCKED] = {"blocked", "blocked"},
    [OUTCOME_GUARD_OFF] = {"guard_off", "the guard is off"},
    [OUTCOME_NO_SAVING] = {"no_saving", "over budget, but blocks would take no less"},
    [OUTCOME_BAD_ARGUMENT] = {"bad_argument", "a bad argument"},
    [OUTCOME_UNKNOWN_INTEGERS] = {"unknown_integers", "the library's integer width is unknown"},
    [OUTCOME_MISSING_KERNEL] = {"missing_kernel", "the library lacks a routine that blocks need"},
    [OUTCOME_UNSUPPORTED_LAYOUT] = {"unsupported_layout", "this layout can't be blocked"},
    [OUTCOME_OVERLAPPING_OPERANDS] = {"overlapping_operands", "the operands overlap"},
    [OUTCOME_NO_WORKSPACE] = {"no_workspace", "no workspace was to be had"},
    [OUTCOME_ABSENT_RANKS] = {"absent_ranks", "not every rank is known to take part"},
    [OUTCOME_COUNTED] = {"counted", "only counted"},
};

const char *refuser_name(unsigned refuser)
{
    static const char *const names[] = {[REFUSER_OTHER] = "other",
                                        [REFUSER_DATA_LIMIT] = "data_limit",
                                        [REFUSER_ADDRESS_LIMIT] = "address_limit",
                                        [REFUSER_DISK] = "disk"};
    return names[refuser <= REFUSER_DISK ? refuser : REFUSER_OTHER];
}

const char *outcome_name(unsigned outcome)
{
    return outcome < RECORD_OUTCOMES && outcomes[outcome].name ? outcomes[outcome].name : "unknown";
}

const char *outcome_words(unsigned outcome)
{
    return outcome < RECORD_OUTCOMES && outcomes[outcome].name ? outcomes[outcome].words
                                                               : "an unknown reason";
}

const char *constraint_words(unsigned constraint)
{
    switch (constraint) {
    case CONSTRAINT_AUTOMATIC:
        return "free memory";
    case CONSTRAINT_COLUMNS_LEFT:
        return "the columns left";
    case CONSTRAINT_EARLIER_BLOCK:
        return "an earlier block";
    default:
        return constraint_name((enum constraint)constraint);
    }
}

const char *list_next(const char *item)
{
    return item + strlen(item) + 1;
}

const char *path_last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool path_is_notebook_cell(const char *path)
{
    static const char mark[] = "/ipykernel_";
    const char *folder = strstr(path, mark);
    return folder && ascii_is_digit(folder[strlen(mark)]) && ascii_is_digit(*path_last_part(path));
}
