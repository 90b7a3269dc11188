/*
 * What a record holds: one `struct record_base`, then up to RECORD_RINGS rings. It is the same in a
 * file and in anonymous memory. The file says where its sections lie (sections.c), so these structs
 * can grow with no new RECORD_VERSION.
 *
 * To add a counter or a gauge, add its row in codes.h. To add any other field, put it at the end of
 * its struct (the base marks a place), with no padding around it, and show it in
 * shim/record/summary/contents_json.c. It reads as 0 in a record from before it was added. A new
 * struct or table in the base also needs a row in sections.c.
 * To move or remove a field, or change its meaning or the number of a ring's rows, takes a new
 * version, and a reader that still takes the old ones.
 *
 * A writer may be killed between any two stores, so an item is filled first and counted afterwards.
 * Times are nanoseconds since the record began. Texts end with a zero byte.
 */
#ifndef SPILLWAY_RECORD_FORMAT_LAYOUT_H
#define SPILLWAY_RECORD_FORMAT_LAYOUT_H

#include "planner/blocking/blocking.h"
#include "planner/paging/paging.h"

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_MAGIC "SPILLREC"

enum {
    RECORD_VERSION = 3,
    RECORD_SECTIONS = 128,
    RECORD_RINGS = 1024,
    RECORD_ENTRIES = 1024, /* in a ring */
    RECORD_DETAILS = 128,  /* in a ring */
    RECORD_SHAPES = 128,   /* in a ring */
    RECORD_ROUTINES = 256,
    RECORD_OUTCOMES = 16,
    RECORD_SITES = 4096,
    RECORD_FRAMES = 32,
    RECORD_SCRIPT_FRAMES = 2048,
    RECORD_SCRIPT_DEPTH = 8, /* of those, in one site */
    RECORD_MODULES = 512,
    RECORD_SAMPLES = 1024,
    RECORD_COUNTERS = 32,
    RECORD_GAUGES = 16,
    RECORD_NAMES = 4,       /* of each kind: BLAS libraries, profile notes, spill folders */
    RECORD_ALIGNMENT = 4096 /* of the rings in the file */
};

static_assert((int)COUNTER_COUNT <= RECORD_COUNTERS && (int)GAUGE_COUNT <= RECORD_GAUGES,
              "raise the room, which needs no new version");

/* ---- BLAS calls ---- */

/* The totals of one routine and shape. */
struct stored_tally {
    uint64_t m, n, k;
    uint32_t widest_columns, narrowest_columns; /* of blocked calls; 0 if none */
    uint16_t routine;
    uint16_t constraints; /* a bit for each `enum constraint` that set a width */
    uint32_t estimated;   /* `settled_ns` has an estimate in it */
    uint64_t calls;       /* begun; 0 marks a free row */
    uint64_t flops, operand_bytes;
    uint64_t settled_calls, settled_ns;
    uint64_t sampled_calls, sampled_ns; /* these stand for all the calls that are not settled */
    uint64_t blocked_calls, blocks, read_bytes, written_bytes;
};

struct stored_totals {
    struct stored_tally shapes[RECORD_SHAPES];
    struct stored_tally other_shapes[RECORD_ROUTINES];
    uint64_t outcomes[RECORD_ROUTINES][RECORD_OUTCOMES]; /* OUTCOME_SMALL is not counted */
};

enum entry_state { ENTRY_EMPTY, ENTRY_RUNNING, ENTRY_DONE };
enum entry_flag { ENTRY_TIMED = 1, ENTRY_PLANNED = 2 };

struct stored_entry {
    uint64_t m, n, k;
    uint64_t flops, operand_bytes;
    uint64_t start_ns; /* unless timed, that of the thread's last timed call */
    uint64_t duration_ns;
    uint32_t blocks;
    uint8_t routine, outcome, flags, state;
};

/* A `struct call_detail`, with nothing that depends on how the planner lays out its own. */
struct stored_detail {
    uint64_t sequence; /* of its entry */
    uint64_t widest_columns, narrowest_columns, tile_rows;
    uint64_t spilled_operand_bytes, read_bytes, written_bytes;
    uint64_t guard_bytes, held_bytes, system_available_bytes, cgroup_available_bytes;
    uint64_t limit_bytes, job_available_bytes, promised_bytes, leased_bytes;
    uint64_t workspace_cap_bytes, profile_workspace_bytes;
    uint64_t headroom_bytes, reserve_bytes, automatic_bytes, selected_bytes;
    uint64_t fixed_bytes, result_bytes_per_column, temporary_bytes_per_column;
    uint64_t reusable_bytes_per_column, packing_bytes_per_column, packing_cap_bytes;
    uint64_t columns_left, block_columns, profile_columns, earlier_columns;
    uint64_t columns, workspace_bytes, process_peak_bytes;
    uint64_t policy_shortfall_bytes, hard_shortfall_bytes;
    uint8_t guard, source, constraint, limited_by, routine, unused[27];
};

/* Only its thread writes to a ring. */
struct stored_ring {
    _Alignas(RECORD_ALIGNMENT) uint64_t head; /* entries ever begun; the next sequence number */
    uint64_t first;                           /* the sequence number at the last clear */
    uint64_t detail_head;
    uint64_t last_timed_ns;
    uint32_t epoch; /* behind the base's after a clear, and then the ring counts as empty */
    uint32_t tid;
    uint32_t progress_ppm; /* of the call in flight */
    uint32_t unused[5];
    char name[64];
    struct stored_totals totals;
    struct stored_entry entries[RECORD_ENTRIES];
    struct stored_detail details[RECORD_DETAILS];
};

/* ---- allocations ---- */

enum site_kind {
    SITE_UNKNOWN,
    SITE_STACK, /* large allocations */
    SITE_STATIC,
    /* From here on, the bytes are estimates, kept in `heap_bytes`. They count in no total. */
    SITE_SMALL,
    SITE_MMAP
};

struct stored_site {
    uint64_t hash; /* stored_site_hash() */
    uint64_t heap_bytes, spilled_bytes;
    uint64_t peak_bytes, peak_spilled_bytes;
    uint64_t allocations;
    /* What it held at the peak, if `peak_serial` is the base's. If not, it is unchanged since. */
    uint64_t peak_serial, at_peak_heap_bytes, at_peak_spilled_bytes;
    uint16_t kind, frame_count;
    uint16_t module_count; /* the modules known then; a later one may have the same addresses */
    uint16_t caller;       /* the first frame outside the language's runtime */
    uint64_t untouched_bytes, at_peak_untouched_bytes; /* granted, and not yet seen in use */
    /* When it first allocated, last allocated, and last held more than ever before. */
    uint32_t first_ms, last_ms, risen_ms;
    uint32_t filled_ms; /* when more of it was last seen in use, or 0 */
    /* Rows of `script_frames`, innermost first, up to a 0. They called the native frames. */
    uint16_t script[RECORD_SCRIPT_DEPTH];
    uint64_t frames[RECORD_FRAMES]; /* return addresses, innermost first; or one in the module */
};

/* A call in a Python or R script. A path that is too long keeps its end. */
struct stored_script_frame {
    uint64_t hash; /* stored_script_frame_hash() */
    uint32_t line; /* 0 if unknown */
    char function[68], file[176];
};

struct stored_module {
    uint64_t hash; /* stored_module_hash() */
    uint64_t bias, start, end;
    uint64_t file_bytes, modified_ns; /* stand in for a missing build id */
    uint8_t build_id_bytes, build_id[31];
    char path[432];
};

/*
 * In the timeline, what is swapped counts as spilled: see sample_with_swap(). The base's `latest`
 * and `at_peak` agree with the sites instead, and gauges say what was swapped at those moments.
 */
struct stored_sample {
    uint64_t time_ns;
    uint64_t rss_bytes, anonymous_bytes;
    uint64_t heap_bytes, spilled_bytes; /* live in tracked allocations */
    uint64_t promised_bytes, spill_resident_bytes, workspace_bytes;
    uint64_t allowed_bytes;             /* the limit, or less if others left less */
    uint64_t read_bytes, written_bytes; /* by the whole process, to and from disks */
};

/* More about the moment of a sample. */
struct stored_parts {
    uint64_t main_stack_bytes, other_stack_bytes;
    uint64_t code_bytes; /* mapped for execution, whether or not it is resident */
    uint64_t shared_memory_bytes;
    uint64_t shared_bytes;    /* of RSS, what other processes have mapped too */
    uint64_t unread_bytes;    /* the growth of the estimates since the kernel's figures were read */
    uint64_t rewritten_bytes; /* of what is swapped, the pages that are anonymous again */
};

enum refuser { REFUSER_OTHER, REFUSER_DATA_LIMIT, REFUSER_ADDRESS_LIMIT, REFUSER_DISK };

/* The latest allocation that failed. */
struct stored_refusal {
    uint64_t count; /* of all that did */
    uint64_t time_ns, bytes;
    uint64_t limit_bytes; /* of the refuser */
    uint32_t site, refuser;
};

/* The latest stretch of time in which the program was seen to wait for the same data repeatedly. */
struct stored_thrashing {
    uint64_t start_ns, end_ns; /* the end is 0 if there was none */
    uint64_t read_bytes;
    uint32_t site;    /* of the code that waited, or 0 */
    uint32_t routine; /* 1 more than the number of the routine that did, or 0 */
    uint64_t access;  /* an `enum access` */
};

/* A process, or its whole job on one host, when the budget saw it hold most. 0 if it never looked.
 */
struct stored_fullest {
    uint64_t rss_bytes;
    uint64_t shared_memory_bytes, library_bytes; /* of that; the second has mapped files too */
    uint64_t processes;
    uint64_t time_ns;
    /* The most at any time, on disk or not, without shared memory: in all, and of one process. */
    uint64_t wanted_bytes, largest_wanted_bytes;
};

/* ---- the process ---- */

/* Written once. A list is a row of texts that ends with an empty one. */
struct stored_process {
    uint64_t start_unix_ns;
    uint64_t start_ticks; /* the kernel's, which tell a reused pid from an exec */
    uint64_t cgroup_inode;
    int32_t pid, parent_pid, group_pid, rank; /* -1 without a rank */
    uint32_t guard, forked;
    uint64_t guard_bytes;
    uint64_t argument_bytes;
    char version[16], host[72], boot_id[40], job[64];
    char kills_file[768]; /* where its cgroup counts kills for memory */
    char arguments[2048];
    char options[4096];      /* a list of "name=value" */
    char environment[16384]; /* a list of "NAME=value", or "NAME#hash" for what may be private */
};

/* UNBOUNDED if unset or unknown. */
struct stored_limits {
    uint64_t option_bytes, job_bytes, cgroup_bytes, data_bytes, address_bytes, system_bytes;
    /* The rest is 0 unless `spillway limit` has changed one of the first two. */
    uint64_t changed_ns;
    uint64_t earlier_bytes;           /* the tightest limit until then */
    uint64_t earlier_overshoot_bytes; /* the most by which any earlier limit was passed */
    uint64_t peak_since_bytes;        /* of RSS, once it has had time to come down */
};

/* What `spillway run` saw when the process had gone. */
struct stored_exit_info {
    uint32_t present, signal; /* 0 if it was not that process's parent */
    uint64_t oom_kills;
    uint64_t unix_ns;
};

/* What `spillway clear` writes: all of this, and then the start's epoch. */
struct stored_clear {
    uint64_t time_ns;
    uint64_t counters[RECORD_COUNTERS];
    uint64_t ringless_calls[RECORD_ROUTINES];
    uint64_t read_bytes, written_bytes;
};

struct stored_blas {
    struct blas_identity identity;
    char path[256];
};

static_assert(sizeof(struct blas_identity) == 96, "the identity is stored as it is");

enum record_flag {
    RECORD_FINISHED = 1,
    RECORD_LOCKED = 2,          /* the writer holds a lock on the first byte while it lives */
    RECORD_LOST_RINGS = 4,      /* the file could not grow */
    RECORD_STEPPED_ASIDE = 8,   /* another process of the run has the name that was asked for */
    RECORD_FOLLOWS_EXEC = 16,   /* the process's last program has a record too */
    RECORD_HANDED_SUMMARY = 32, /* for `spillway run` to give */
    RECORD_CATCHES_FAULTS = 64  /* it has had a handler for SIGSEGV */
};

struct record_start {
    char magic[8];
    uint32_t version, flags;
    uint64_t run_id; /* shared by the records that were asked to have one name */
    uint64_t process_hash;
    uint32_t epoch; /* the number of clears */
    uint32_t unused[7];
};

/* `offset` counts from the start of the base, or of a ring. One with no rows is absent. */
struct stored_section {
    uint32_t offset, row_bytes, rows;
};

struct stored_layout {
    uint64_t hash; /* of the rest */
    uint32_t base_bytes, ring_bytes;
    struct stored_section sections[RECORD_SECTIONS];
};

struct record_base {
    _Alignas(RECORD_ALIGNMENT) struct record_start start;
    struct stored_layout layout; /* that of its file; all zeroes without one */
    int32_t exit_status;
    uint32_t ring_count, routine_count, site_count, module_count, sample_count;
    uint32_t blas_count, profile_note_count, folder_count;
    uint32_t retired_epoch;
    uint64_t retired_threads;
    uint64_t peak_rss_bytes, peak_tracked_bytes, peak_spilled_bytes;
    uint64_t peak_demand_bytes; /* tracked allocations, and what else is anonymous */
    uint64_t peak_serial;
    uint64_t oom_kills; /* the cgroup's count, a second or two before the latest sample */
    /* A new number about the whole process goes here. */
    uint64_t counters[RECORD_COUNTERS], gauges[RECORD_GAUGES];
    struct stored_limits limits;
    struct stored_sample latest, at_peak;
    struct stored_exit_info exit_info;
    struct stored_detail worst_shortfall;
    uint32_t script_frame_count, unused;
    uint64_t stack_limit_bytes;
    struct stored_parts latest_parts, at_peak_parts;
    struct stored_refusal refusal;
    struct stored_thrashing thrashing;
    struct stored_clear clear;
    uint64_t ringless_calls[RECORD_ROUTINES]; /* by threads for which there was no ring */
    char routines[RECORD_ROUTINES][16];
    struct stored_blas blas[RECORD_NAMES];
    char profile_notes[RECORD_NAMES][256], folders[RECORD_NAMES][256];
    struct stored_fullest own_fullest, job_fullest;
    char shared_memory_name[128]; /* the start of the path of its largest piece */
    struct stored_process process;
    struct curve curve;
    /* When a record moves to its file, the tables from here on are not copied whole. */
    struct stored_totals retired; /* of threads whose rings were reused */
    struct stored_sample samples[RECORD_SAMPLES];
    struct stored_module modules[RECORD_MODULES];
    struct stored_site sites[RECORD_SITES]; /* site 0 takes what has no other */
    uint64_t samples_shared_bytes[RECORD_SAMPLES];
    struct stored_script_frame script_frames[RECORD_SCRIPT_FRAMES]; /* row 0 is not used */
};

static_assert(offsetof(struct record_base, exit_status) == 1616,
              "every reader looks for the start and the layout here");

/* Tells damage and tells stacks apart; it is no defence against anyone. */
static inline uint64_t record_hash(const void *start, size_t bytes)
{
    uint64_t hash = bytes;
    for (size_t done = 0; done < bytes; done += sizeof hash) {
        uint64_t word = 0;
        if (bytes - done >= sizeof word)
            __builtin_memcpy(&word, (const char *)start + done, sizeof word);
        else
            __builtin_memcpy(&word, (const char *)start + done, bytes - done);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 29;
    }
    return hash;
}

/* Of the fields from `first` to the array `last`. One that is added later must not change it. */
#define RECORD_HASH_BETWEEN(row, first, last)                                                      \
    record_hash((const char *)(row) + offsetof(__typeof__(*(row)), first),                         \
                offsetof(__typeof__(*(row)), last) + sizeof(row)->last -                           \
                    offsetof(__typeof__(*(row)), first))

static inline uint64_t stored_process_hash(const struct stored_process *process)
{
    return RECORD_HASH_BETWEEN(process, start_unix_ns, environment);
}

static inline uint64_t stored_module_hash(const struct stored_module *module)
{
    return RECORD_HASH_BETWEEN(module, bias, path);
}

static inline uint64_t stored_script_frame_hash(const struct stored_script_frame *frame)
{
    return RECORD_HASH_BETWEEN(frame, line, file);
}

static inline uint64_t stored_site_hash(const struct stored_site *site)
{
    return record_hash(site->frames, site->frame_count * sizeof *site->frames) ^
           (site->script[0] ? record_hash(site->script, sizeof site->script) : 0);
}

static inline bool site_is_estimated(const struct stored_site *site)
{
    return site->kind >= SITE_SMALL;
}

#endif
