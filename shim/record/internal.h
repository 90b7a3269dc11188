/* What the files of shim/record share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_RECORD_INTERNAL_H
#define SPILLWAY_RECORD_INTERNAL_H

#include "shim/os/os.h"
#include "shim/record/record.h"
#include "shim/record/script/script.h"

#include <link.h>

/* ---- attach.c ---- */
/* Moves the record from anonymous memory into its file, if it is to have one. */

/*
 * When a process begins. A record that only `spillway run` wants is deferred, so that the job's
 * shells and small tools get neither a file nor a second thread.
 */
void attach_file_at_start(bool forked);

/* Before the first site or ring: attaches the file if that was deferred. Never under a lock. */
void attach_file_if_due(void);

/* Around fork(), outside the store's lock: a child must not inherit a file that is half made. */
void attach_before_fork(void);
void attach_after_fork(bool in_child);

/* ---- attribution.c ---- */

/* Before main. `sees_allocations` if the program's malloc() is ours. */
void attribution_start(bool sees_allocations);

/* False during our own work, and when nothing records. */
bool attribution_is_possible(void);

/*
 * `kind` is SITE_SMALL or SITE_MMAP, and `caller` is the call's return address. Gives 0 if there is
 * no site to be had, or if the caller is an allocator whose blocks are counted already.
 */
uint32_t attribution_site(enum site_kind kind, const void *caller, uint64_t bytes);

/* ---- rings.c ---- */
/* Gives each thread a ring. */

/* The calling thread's ring, emptied if there has been a clear. NULL if it can't have one. */
struct stored_ring *ring_prepare(void);

void rings_after_fork_in_child(void);

/* ---- store.c ---- */

/* False in a child that still has its parent's record mapped. It must leave that alone. */
static inline bool store_is_ours(void)
{
    return !store.is_ours || *store.is_ours;
}

/*
 * Guards the base's tables. No other lock is ever taken under it. Its holder may take it again, so
 * that a signal handler can fork. It does nothing unless store_is_ours().
 */
void store_lock(void);
void store_unlock(void);

/* True in a signal handler that has interrupted this thread's own use of the lock. */
bool store_is_locked_here(void);

uint64_t store_now_ns(void);

/* Maps a base from `fd`, or from anonymous memory if that is -1. NULL on failure. */
struct record_base *store_map_base(int fd);
void store_unmap_base(struct record_base *base);

/* Copies what a forked child inherits: live allocations, and what names them. */
void store_inherit(struct record_base *child_base, const struct record_base *base);

/* A new, zeroed ring, or NULL. One caller at a time. */
struct stored_ring *store_add_ring(void);

/*
 * In a forked child, which holds the lock: lets go of the parent's record without touching it, and
 * takes `child_base`, if there is one. A signal handler may have forked, and the code that it
 * interrupted will go on with the addresses that it had, so those stay valid.
 */
void store_replace(struct record_base *child_base, struct stored_ring *own);

/* Copies a text into an array, cutting it short if need be. */
void text_copy(char *into, size_t into_bytes, const char *text);
#define TEXT_COPY(array, text) text_copy(array, sizeof(array), text)

/* ---- cfi.c ---- */
/* Reads DWARF call frame information from a loaded object. It trusts none of it. */

/* What an address is counted from. The canonical frame address is the caller's stack pointer. */
enum frame_base { BASE_NONE, BASE_UNCHANGED, BASE_CFA, BASE_SP, BASE_FP };

/* How to get from a frame to its caller's. Only pc, sp and fp are followed. */
struct frame_rule {
    int32_t cfa_offset, fp_offset, pc_offset;
    uint8_t cfa_base, fp_base, pc_base;
    uint8_t flags;
};

enum {
    RULE_CFA_IS_SAVED = 1, /* it is read from that address, as in a frame that aligns its stack */
    RULE_OF_SIGNAL = 2     /* the caller was interrupted, perhaps on another stack */
};

/*
 * The rule at `pc`, by the object's .eh_frame_hdr at `index`. False if the object says nothing of
 * that address. The rule has BASE_NONE for whatever can't be followed.
 */
bool cfi_rule_at(struct readable_pages *known, uintptr_t index, uintptr_t pc,
                 struct frame_rule *rule);

/* ---- file.c ---- */
/* The record file: its disk space, and a name that costs no other process its own record. */

/* Creates PATH.PID with room for a base, and maps it. Warns and returns NULL if it can't. */
struct record_base *file_create(const char *path);

/*
 * Gives the finished file the name `path`, unless another process of this run has it. The record
 * of an earlier run is first renamed to PATH.ITS_PID.
 */
void file_take_name(const char *path);

/* The open record file, or -1 with errno set. */
int file_descriptor(void);

/* Makes sure that writing to these bytes can't fail. Returns 0 or an errno value. */
int file_reserve(int fd, uint64_t offset, uint64_t bytes);

/* Fails with EEXIST instead of replacing anything. */
bool file_rename_if_free(const char *from, const char *to);

/* Moves `path` to PATH.NUMBER, or PATH.NUMBER-2 and so on, without replacing anything. */
bool file_move_aside(const char *path, long number);

/* ---- live_limits.c ---- */

/* Notes a change, if this is one. Under the store's lock. */
void live_limits_store(struct record_base *base, struct own_limits now);

/* For each sample. */
void live_limits_note_rss(struct stored_limits *limits, uint64_t rss_bytes);

/* ---- modules.c ---- */
/*
 * The table of modules, by which a reader turns addresses into source lines. A module enters it
 * when an address in it is first asked about. Nothing here takes the loader's lock.
 */

/* What this process knows about a row of the table. */
struct module {
    uintptr_t start, code_start, code_end;
    uintptr_t frame_index; /* its .eh_frame_hdr, or 0 */
    uint64_t fingerprint;  /* of its headers, which tells it from a later one in the same place */
    uint16_t number;
    bool is_permanent;
    atomic_bool is_gone;
};

/* While one lasts, dlclose() waits, so the modules that it has found can be read. */
struct module_walk {
    struct readable_pages known;
    const struct module *last;
    bool sees_all; /* or else a dlclose() is under way, and only permanent modules are found */
};

void modules_begin_walk(struct module_walk *walk);
void modules_end_walk(const struct module_walk *walk);

/* The module whose code is at that address now, or NULL. May take the store's lock. */
const struct module *modules_with_code(struct module_walk *walk, uintptr_t address);

/* Adds the module that has this address, which is known to lie in one. */
void modules_add_at(struct module_walk *walk, uintptr_t address);

void modules_add_all(void);

/* How many have been found to be unloaded. */
uint32_t modules_gone(void);

/* The last module in the table that has had the address, or NULL. Takes no lock. */
const struct stored_module *modules_find(uint64_t address);

void modules_after_fork_in_child(void);

/* ---- loaded_object.c ---- */
/*
 * Reads the loader's list of objects as a debugger does, without its lock. The list may change
 * meanwhile, so every pointer in it is checked, and an object may be missed.
 */

/* A place in the list. All zeroes is the place before the first. */
struct object_link {
    struct link_map map;
    size_t count;        /* of objects so far */
    bool is_past_loader; /* those up to the loader came with the program, and stay */
};

struct loaded_object {
    struct module module;
    struct stored_module stored; /* without the facts of its file */
    char name[sizeof((struct stored_module *)0)->path];
};

bool loaded_object_next(struct module_walk *walk, struct object_link *link);
bool loaded_object_read(struct module_walk *walk, const struct object_link *link,
                        struct loaded_object *object);

/* With `is_code` the address may be any number. Otherwise it is known to lie in some object. */
bool loaded_object_at(struct module_walk *walk, uintptr_t address, bool is_code,
                      struct loaded_object *object);

/* A hash of the headers and notes with which an object starts, or 0 if nothing is there. */
uint64_t loaded_object_fingerprint(struct module_walk *walk, uintptr_t start);

/* ---- name_tables.c ---- */

/* Brings a base, if there is one, up to date with the names known. Under the store's lock. */
void name_tables_publish(struct record_base *base);

/* ---- process.c ---- */
/* What a record says about its process. Nothing here allocates or takes a lock. */

/* Notes the little that a name needs, and that may have changed by the time there is a record. */
void process_identify(bool forked);
void process_copy_identity(struct stored_process *process);

/* The rest of `base->process`, and the limits. It reads several of the kernel's files. */
void process_describe(struct record_base *base);

/* Unlike the whole description, these parts are safe on a thread of ours. */
void process_read_arguments(struct stored_process *process);
void process_read_limits(struct record_base *base);

/* Whether `ulimit -d` or `ulimit -v` is set, under which even a small allocation can fail. */
bool process_has_ulimit(void);

/* Expands {pid}, {rank}, {job} and {host}. False if the name gets too long. */
bool process_file_name(const struct stored_process *process, const char *pattern,
                       char name[PATH_MAX]);

/* ---- run_notes.c ---- */

/* Each keeps a record on disk until the run ends. Further processes print their own summaries. */
enum { MOST_HANDED_SUMMARIES = 128 };

/* Before main. */
void run_notes_start(void);

bool run_notes_has_folder(void);

/* False if there is no such note. */
bool run_notes_read(const char *name, char *text, size_t text_bytes);

/* Whether the run's folder has a temporary record of that process. */
bool run_notes_has_record(pid_t pid);

/* While a process's record is open, its parent notes its exit. Other exits are too many to note. */
void run_notes_record_opened(pid_t pid);
void run_notes_record_finished(pid_t pid);

/* True if `spillway run` will give this process's summary, as part of the job's. */
bool run_notes_hand_over_summary(void);

/* ---- sample_table.c ---- */
/* The small blocks that are samples, by address. It keeps their sites' estimates up to date. */

/* Takes no lock, and is hardly ever wrongly true. */
bool sample_table_may_hold(const void *block);

/* Adding and removing take the store's lock. With no memory for it, a sample is dropped. */
void sample_table_add(const void *block, uint32_t site, uint64_t weight_bytes);
void sample_table_remove(const void *block);

/* ---- sampler.c ---- */
/* The thread that keeps the timeline. It runs only when there is a record file. */

/* Takes the first sample, and starts the thread. Allocates. */
void sampler_start(void);

/* For a new large block, much of which could be filled unseen while the thread rests. */
void sampler_expect_growth(void);

/* One sample, for a process that has no such thread. */
void sampler_read_once(void);

/* The last sample, with or without the thread. Takes no lock. */
void sampler_finish(void);

void sampler_after_fork_in_child(void);

/* The timeline covers any length of run, by halving its resolution each time it fills up. */
struct timeline {
    uint64_t step_ns;
    uint64_t next_ns;
};

void timeline_add(struct timeline *timeline, struct record_base *base,
                  const struct stored_sample *sample);

/* ---- script_table.c ---- */
/* The record's table of calls in scripts, which sites refer to by row. */

/* Finds or adds the stack's frames, and stops at one that the table has no room for. */
void script_table_add(const struct script_stack *stack, uint16_t rows[RECORD_SCRIPT_DEPTH]);

/* ---- shared_pages.c ---- */
/*
 * How much of RSS other processes have mapped too, so that a job's total can count it once. Asking
 * the kernel takes time for every page, so it is done now and then. In between, anonymous growth is
 * taken to be the process's own, and any other growth to be shared.
 */

/* Under the store's lock. */
uint64_t shared_pages_estimate(const struct stored_sample *sample);

/* Just before a fork, after which both processes share everything. Under the store's lock. */
void shared_pages_note_fork(void);

/* For the sampler's thread. */
void shared_pages_measure_if_due(void);

/* ---- unwind.c ---- */
/*
 * The calling thread's stack. Other unwinders trust what they read, and take the loader's lock.
 * This one checks every read, takes none of the program's locks and never allocates. It stops where
 * it is in doubt, as at code that a JIT has written.
 */

struct frame {
    uintptr_t pc, sp, fp;
};

/* The caller's own frame. Its callers can be found, from any stack, until it returns. */
struct frame unwind_here(void);

/* Return addresses outside our library, innermost first. Only the first can be in no module. */
size_t unwind_stack(struct module_walk *walk, struct frame frame, uint64_t *frames,
                    size_t capacity);

/* ---- sites.c ---- */
/* Finding a site, for the parts of the record that attribute more than large allocations. */

struct site_request {
    enum site_kind kind;
    const void *address; /* of static arrays, or that the allocating call returns to; or NULL */
    struct frame frame;  /* to unwind from. With none, that address is the only native frame */
    bool reads_script;
};

/* The site's number, or 0 if the table has no room for it. Only under the re-entry guard. */
uint32_t site_for(const struct site_request *request);

/* ---- small_blocks.c ---- */

/* Before main, once the record has started. */
void small_blocks_start(void);

/* ---- stack_reader.c ---- */
/* Reads words of the calling thread's stack, at addresses that may be nonsense. */

enum { STACK_COPY_WORDS = 64 };

struct stack_reader {
    struct readable_pages *known;
    uintptr_t low, high; /* nobody can unmap what lies between these */
    /* A coroutine's stack has bounds that we can't know, so the kernel copies it for us. */
    bool may_copy;
    pid_t copying_thread; /* 0 until the first copy */
    uintptr_t copied_from;
    uintptr_t copy[STACK_COPY_WORDS];
};

/* Before main, on the main thread. */
void stack_reader_start(void);

/* Turns to the stack that `sp` points into. `is_certain` unless it was itself read from a stack. */
void stack_reader_aim(struct stack_reader *reader, uintptr_t sp, bool is_certain);

bool stack_reader_word(struct stack_reader *reader, uintptr_t address, uintptr_t *word);

/* ---- stats.c ---- */
/* The stats at exit, and where they go. */

/* Before main: remembers which file stderr is. */
void stats_start(void);

/*
 * Keeps a copy of stderr, for a program that closes it before exit. Only a process that is likely
 * to earn a summary does, since the copy keeps a pipe open that a daemon would have let go.
 */
void stats_keep_stderr(void);

void stats_after_fork_in_child(void);

/* A warning that goes where the summary would. For a thread of ours, which has the stack. */
void stats_say(const char *words);

/* False if stats_write() would write nothing. It needs no record. */
bool stats_may_be_due(void);

/* Once, at the end. Safe in a signal handler. */
void stats_write(void);

/* ---- paging_cost.c ---- */
/* Measures what paging costs the program, for the record's curve. */

/* A few times a second, on one thread at a time. Gives the process's totals so far. */
struct activity paging_cost_note(void);

void paging_cost_after_fork_in_child(void);

/* ---- thrashing.c ---- */
/* Notices that the job is thrashing, finds the code that waits, and says so once. */

/* At the end: adds the time since the last look to the curve, and stops the looks. */
void thrashing_finish(void);

void thrashing_after_fork_in_child(void);

/* ---- usage.c ---- */
/*
 * Who holds how much, and who held it at the peak. The peak is that of demand: the tracked
 * allocations, wherever they lie, shared memory, and the anonymous memory that is left. With a
 * record file, allocations count only as far as they have been touched, or may have been since the
 * last sample.
 */

/* What the kernel said a moment ago. */
struct kernel_figures {
    uint64_t rss_bytes, anonymous_bytes, peak_rss_bytes, read_bytes, written_bytes;
    uint64_t stack_bytes, program_code_bytes, library_code_bytes, shared_memory_bytes;
    uint64_t estimated_bytes; /* usage_estimated_bytes(), just before the kernel was asked */
};

/* Makes them the latest sample. With no lock, for the end of the process. */
void usage_set_latest(const struct kernel_figures *figures);

/* The same, and moves the peak if this is a new one. Under the store's lock. */
void usage_update(const struct kernel_figures *figures);

/* A sampled site holds that much more, or less. Under the store's lock. */
void usage_estimate(uint32_t site, int64_t bytes);

/* The same, under that lock too, for a change that the last sample had in it already. */
void usage_correct_estimate(uint32_t site, int64_t bytes);

/* What all sampled sites hold. Takes no lock. */
uint64_t usage_estimated_bytes(void);

void usage_after_fork_in_child(void);

#endif
