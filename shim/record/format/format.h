/*
 * What a record holds (layout.h and codes.h), and how its bytes become `struct contents`. The
 * library and the command both use this, so it keeps no state, and the caller owns the bytes.
 */
#ifndef SPILLWAY_RECORD_FORMAT_FORMAT_H
#define SPILLWAY_RECORD_FORMAT_FORMAT_H

#include "config/config.h"
#include "shim/record/format/codes.h"
#include "shim/record/format/layout.h"

/* ---- contents.c ---- */
/*
 * What a record means. The stats at exit look at the live one, and the report at a checked copy;
 * both go through here. Nothing allocates or takes a lock.
 */

/* A process that held this much gets a summary, even with no BLAS call and no spill. */
#define NOTABLE_BYTES (64 * MIB)
#define NOTABLE_SHARED_BYTES (16 * MIB)

/* The numbers of a `struct stored_detail`, and where each lies in a `struct call_detail`. */
/* clang-format off */
#define DETAIL_NUMBERS(X)                                                                          \
    X(widest_columns, ) X(narrowest_columns, ) X(tile_rows, )                                      \
    X(spilled_operand_bytes, ) X(read_bytes, ) X(written_bytes, )                                  \
    X(held_bytes, plan.budget.inputs.) X(system_available_bytes, plan.budget.inputs.)              \
    X(cgroup_available_bytes, plan.budget.inputs.) X(limit_bytes, plan.budget.inputs.)             \
    X(job_available_bytes, plan.budget.inputs.) X(promised_bytes, plan.budget.inputs.)             \
    X(leased_bytes, plan.budget.inputs.) X(workspace_cap_bytes, plan.budget.inputs.)               \
    X(profile_workspace_bytes, plan.budget.inputs.)                                                \
    X(headroom_bytes, plan.budget.) X(reserve_bytes, plan.budget.)                                 \
    X(automatic_bytes, plan.budget.) X(selected_bytes, plan.budget.)                               \
    X(fixed_bytes, plan.request.estimate.) X(result_bytes_per_column, plan.request.estimate.)      \
    X(temporary_bytes_per_column, plan.request.estimate.)                                          \
    X(reusable_bytes_per_column, plan.request.estimate.)                                           \
    X(packing_bytes_per_column, plan.request.estimate.)                                            \
    X(packing_cap_bytes, plan.request.estimate.)                                                   \
    X(columns_left, plan.request.) X(block_columns, plan.request.)                                 \
    X(profile_columns, plan.request.) X(earlier_columns, plan.request.)                            \
    X(columns, plan.) X(workspace_bytes, plan.) X(process_peak_bytes, plan.)                       \
    X(policy_shortfall_bytes, plan.) X(hard_shortfall_bytes, plan.)
/* clang-format on */

/* A place in the program. Texts are empty and the line is 0 where unknown. */
struct place {
    const char *function, *file, *module;
    uint32_t line;
    uint64_t offset; /* of the call in its module, as addr2line takes it */
};

/* A site's stack from the program's own allocating line outwards, with inlined calls spelt out. */
struct named_site {
    struct place *places;
    size_t place_count;
};

struct contents {
    const struct record_base *base;
    struct stored_ring *const *rings;
    uint32_t ring_count;
    /* One for each site, or NULL. `name_site` fills each in when it is first needed. */
    struct named_site *names;
    struct named_site (*name_site)(const struct record_base *base, const struct stored_site *site);
    /* contents_add_up() fills in the rest. */
    struct stored_totals totals;
    uint32_t routine_count, site_count;
    uint16_t sites_by_peak[RECORD_SITES];
};

/* The fields that this fills in must be all zeroes. */
void contents_add_up(struct contents *contents);

/* Each counts from the last clear. */
struct stored_tally contents_routine(const struct contents *contents, uint32_t routine);
uint64_t contents_counter(const struct contents *contents, enum counter counter);
uint64_t contents_read_bytes(const struct contents *contents);
uint64_t contents_written_bytes(const struct contents *contents);
uint64_t contents_retired_threads(const struct contents *contents);

/* The sequence number of the oldest entry to show. The newest is just before the ring's head. */
uint64_t ring_oldest(const struct contents *contents, const struct stored_ring *ring);
const struct stored_entry *ring_in_flight(const struct stored_ring *ring);
const struct stored_detail *ring_detail(const struct stored_ring *ring, uint64_t sequence);

static inline bool base_has_succeeded(const struct record_base *base)
{
    return (base->start.flags & RECORD_FINISHED) && base->exit_status == 0;
}

bool base_is_notable(const struct record_base *base);

/* Whether it is notable for more than its size: for a BLAS call, a pause or a refusal. */
bool base_has_events(const struct record_base *base);

enum pause_obstacle base_pause_obstacle(const struct record_base *base);

/* As JSON has it; NULL for OBSTACLE_NONE. */
const char *pause_obstacle_name(enum pause_obstacle obstacle);

struct limit {
    uint64_t bytes;
    const char *source; /* "limit", "job_limit", "cgroup", "system" or "none" */
    const char *words;  /* the same for people */
};

/* Of those on resident memory. */
struct limit tightest_limit(const struct stored_limits *limits);
uint64_t overshoot_bytes(const struct record_base *base);

/* The most that the process was seen to have in memory. */
uint64_t base_shared_memory_bytes(const struct record_base *base);

/* They add up to the sample's RSS. */
struct parts {
    uint64_t heap_bytes, spill_bytes, workspace_bytes;
    uint64_t untracked_bytes; /* small allocations, stacks and plain anonymous mappings */
    uint64_t mapped_bytes;    /* code, mapped files and shared memory */
};

struct parts sample_parts(const struct stored_sample *sample);

/*
 * Counts what is swapped as spilled. Nobody knows whose pages those are, so they are taken from
 * the tracked heap as far as it has been touched. Their total does not depend on that.
 */
struct stored_sample sample_with_swap(struct stored_sample sample, uint64_t swapped_bytes);
struct stored_sample sample_latest(const struct record_base *base);
struct stored_sample sample_at_peak(const struct record_base *base);

static inline void timeline_put(struct record_base *base, size_t index,
                                const struct stored_sample *sample, uint64_t shared_bytes)
{
    base->samples[index] = *sample;
    base->samples_shared_bytes[index] = shared_bytes;
}

/* The tracked allocations, what is swapped, and what else is anonymous. */
uint64_t sample_demand_bytes(const struct stored_sample *sample);

struct holding {
    uint64_t heap_bytes, spilled_bytes;
    uint64_t untouched_bytes; /* of both */
};

struct holding site_at_peak(const struct record_base *base, const struct stored_site *site);

/* The latest of the first `count` modules that holds the address, or NULL. */
const struct stored_module *module_at(const struct record_base *base, size_t count,
                                      uint64_t address);
const struct stored_module *site_module(const struct record_base *base,
                                        const struct stored_site *site, size_t frame);

bool module_has(const struct stored_module *module, enum runtime_trait trait);

const char *refuser_name(unsigned refuser);
const char *outcome_name(unsigned outcome);
const char *outcome_words(unsigned outcome);
const char *constraint_words(unsigned constraint);

/* The next text of a list, or of `arguments`. */
const char *list_next(const char *item);
const char *path_last_part(const char *path);

/* Jupyter's kernel gives each cell a name such as /tmp/ipykernel_4121/4054076259.py. */
bool path_is_notebook_cell(const char *path);

/* ---- sections.c ---- */
/*
 * Where the parts of a record lie in its file. A *section* is a table of rows, or a single row, in
 * the base or in each ring. A file's layout gives the place and the lengths of each, so a reader
 * takes what it knows of a row, has zeroes for the rest, and passes over sections that it lacks.
 */

enum section_home { IN_BASE, IN_RING };

struct section {
    enum section_home home;
    struct stored_section place; /* in this release's struct */
    /* The field that counts the rows in use (a uint32_t in the base). 0 bytes if all are. */
    uint32_t count_offset, count_bytes;
    /* Versions 1 and 2 stored no layout. Their sections lay end to end, and had these lengths. */
    uint32_t old_row_bytes, old_rows[2];
};

/* In the order of a layout's sections, which is also the order in which they must be read. */
extern const struct section sections[];
extern const size_t section_count;

/* The layout that this release writes. `layout` starts as all zeroes. */
void layout_describe(struct stored_layout *layout);

/* The layout of an open record of that version. False if it is cut short or damaged. */
bool layout_read(struct stored_layout *layout, int fd, uint32_t version);

/*
 * Where the file has the byte at `offset` of this release's base or ring, counted from the start of
 * its own, and how many bytes of that row it has from there on. None if it lacks that byte.
 */
struct stored_range {
    uint64_t offset, bytes;
};

struct stored_range layout_find(const struct stored_layout *layout, enum section_home home,
                                size_t offset);

/* Reads some fields of one section of the base. False unless the file has them all. */
bool layout_read_fields(const struct stored_layout *layout, int fd, size_t offset, void *into,
                        size_t bytes);

/* ---- tally.c ---- */
/* Totals by routine and shape, in a table of fixed size that never loses a call. */

enum { TALLY_WAYS = 4 };

static inline bool tally_is_for(const struct stored_tally *row, const struct call_shape *shape)
{
    return row->m == shape->m && row->n == shape->n && row->k == shape->k &&
           row->routine == shape->routine;
}

static inline struct stored_tally *tally_set(struct stored_totals *totals,
                                             const struct call_shape *shape)
{
    const uint64_t key = (shape->m << 40) ^ (shape->n << 24) ^ (shape->k << 8) ^ shape->routine;
    const uint64_t set = (key * UINT64_C(0x9e3779b97f4a7c15)) >> 59;
    static_assert(RECORD_SHAPES == 32 * TALLY_WAYS, "five bits choose the set");
    return &totals->shapes[set * TALLY_WAYS];
}

/* When the table is crowded, the shapes with the fewest flops go to `other_shapes`. */
struct stored_tally *tally_search(struct stored_totals *totals, const struct call_shape *shape);

static inline struct stored_tally *tally_for(struct stored_totals *totals,
                                             const struct call_shape *shape)
{
    struct stored_tally *row = tally_set(totals, shape);
    return tally_is_for(row, shape) ? row : tally_search(totals, shape);
}

/* The time of all its calls: measured, or partly estimated from a sample. */
uint64_t tally_ns(const struct stored_tally *row);
bool tally_is_estimated(const struct stored_tally *row);

void tally_add(struct stored_tally *sum, const struct stored_tally *part);
void tally_add_widths(struct stored_tally *row, uint64_t narrowest, uint64_t widest);

/* `routines` is how many routines there are. */
void totals_add(struct stored_totals *sum, const struct stored_totals *part, uint32_t routines);
void totals_clear(struct stored_totals *totals, uint32_t routines);
struct stored_tally totals_of_routine(const struct stored_totals *totals, uint32_t routine);

#endif
