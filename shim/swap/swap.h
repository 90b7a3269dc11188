/*
 * The swap, as the program's threads see it: starting it, asking things of the helper, and making
 * swapped memory behave as anonymous memory. This folder owns the supervisor thread and the state
 * that it shares with the helper. A request waits for the helper, so it is never made from there.
 */
#ifndef SPILLWAY_SWAP_SWAP_H
#define SPILLWAY_SWAP_SWAP_H

#include "planner/swap/swap.h"
#include "shim/record/format/format.h"
#include "shim/spill/spill.h"

/* ---- supervisor.c ---- */
/*
 * The supervisor is a thread that does little until RSS nears the limit. It then starts the helper,
 * and keeps the helper's budget fresh. None of these may be called under a lock.
 */

/* Before main. It starts the thread only if an option or a cgroup sets a limit. */
void supervisor_start(bool is_malloc_ours);

/*
 * For the record's thread. It starts ours once `spillway limit` has given the job a limit, and
 * watches for a kill in its place if the options forbid it.
 */
void supervisor_attend_sample(bool has_grown);

/* A thread of the program's has taken memory that the budget was not asked about. */
void supervisor_note_growth(uint64_t bytes);

/* It has mapped a file. If that is cached, its pages can come in faster than a helper starts. */
void supervisor_note_file(uint64_t bytes);

/* With no limit but the machine's, the thread starts once the heap has been granted this much. */
void supervisor_note_heap(uint64_t granted_bytes);

/* Has the helper start now. True if it was not running, and has proved that it can pause. */
bool supervisor_engage(void);

/* Has the helper start too, but reports no obstacle. True if it is running. */
bool supervisor_has_helper(void);

/* Has a helper start for stillness, even where an obstacle rules out the swap. It then stays. */
void supervisor_keep_helper(void);

/* An obstacle may have gone. If the swap was wanted, this waits until it has been tried again. */
void supervisor_look_again(void);

struct supervisor_hooks {
    void (*in_each_round)(void);  /* while memory can be swapped; or NULL */
    void (*on_end_of_swap)(void); /* once, when an obstacle ends a swap that was possible */
};

/* Before main. The thread calls them under the re-entry guard and no lock. */
void supervisor_set_hooks(struct supervisor_hooks hooks);

/* Calls `on_end_of_swap` now, on a thread of the program's that will cause such an obstacle. */
void supervisor_prepare_end_of_swap(void);

/* Has the thread look at once. The helper may call this too. */
void supervisor_wake(void);

/* At exit: ends the helper, and gives the record its last figures. */
void supervisor_finish(void);

/* Resuming starts the child's own thread. */
void supervisor_after_fork_in_child(void);
void supervisor_resume_after_fork(void);

/* ---- requests.c ---- */
/* What the program's threads ask of the helper. They wait for it, and leave errno alone. */

/* A pause can't stop a thread inside a system call, and the margin covers only this much. */
#define LEAST_ROOM_REQUEST_BYTES (2 * MIB)

/*
 * Before the range is filled faster than the helper can follow, as by one system call: swaps out
 * enough for what is not resident of it. Safe in a signal handler.
 */
void swap_make_room(void *start, uint64_t bytes);

/*
 * Before a strided write that starts a large block. In huge pages, a few touches would fill all of
 * the block before the helper could look, so it gets none if it does not fit.
 */
void swap_expect_strided_fill(const void *start);

/* Makes all swapped memory anonymous. False if some is left that a discard would not zero. */
bool swap_restore_all(void);

/*
 * Before the program gains a way to discard memory past our wrappers. A page of a file would not
 * read as zeroes then, so this notes the obstacle and brings back all that is swapped. False if
 * that fails.
 */
bool swap_end_before_discards(enum pause_obstacle obstacle);

/* Has the helper adopt any handover, pause the program, and give free extents back to the disk. */
void swap_tidy(void);

/* Starts reading the range, if it is swapped. */
void swap_prefetch(const void *start, uint64_t bytes);

/* Lets go of the range's clean pages. That needs no pause, since the kernel picks them. */
void swap_release_clean(const void *start, uint64_t bytes);

/* ---- as_anonymous.c ---- */
/*
 * Swapped memory is a private mapping of a file, in several pieces. These make it answer as the
 * anonymous memory that the program takes it for. Each has the result and errno of its namesake,
 * and takes the function that the program would have reached.
 */

typedef int range_call(void *start, size_t bytes, int argument);
typedef void *remap_call(void *start, size_t bytes, size_t new_bytes, int flags, ...);

int anonymous_madvise(range_call *next, void *start, size_t bytes, int advice);
int anonymous_mprotect(range_call *next, void *start, size_t bytes, int protection);

/* Before a call that takes only anonymous memory. The range stays so until busy_end(). */
size_t anonymous_begin(const void *start, size_t bytes);

/*
 * The kernel is about to keep these pages, as a pipe does. They must not be the swap file's own,
 * since its space is reused once the program has unmapped them.
 */
void anonymous_lend(const void *start, size_t bytes);

struct remapping {
    void *start;
    size_t bytes;
    size_t new_bytes;
    int flags;
    void *target;
};

void *anonymous_mremap(remap_call *next, struct remapping remapping);

/* The heap's realloc(). glibc calls mremap() for a block with a mapping of its own, unseen. */
void *anonymous_realloc(void *pointer, size_t bytes);

/* Below this size, glibc never has to grow a mapping. */
#define REALLOC_MAY_REMAP_BYTES 2048

/* A block that is about to be freed need not be read back from its swap file by the next owner. */
void anonymous_forget(char *start, size_t bytes);

/* ---- helper_life.c ---- */

/* The program has named a process that may trace it, so we must not name ours in its place. */
void helper_note_other_tracer(void);

/* ---- shared state ---- */
/* What the supervisor, the program's threads and the helper share. */

/* A new helper tries a pause. It may ask the supervisor for permission to trace, and retry. */
enum proof { PROOF_PENDING, PROOF_WANTS_PERMISSION, PROOF_DONE };

/* The file of a frozen pool, which a thread offers to the helper. */
struct handover {
    int file; /* its index in the list of swap files */
    struct descriptor descriptor;
    size_t disk;
    uint64_t disk_bytes;
    uint64_t end; /* of all that was ever used */
};

struct swap_state {
    /* From the supervisor. */
    const char *_Atomic folders[FOLDERS_MOST];        /* in order of preference, up to a NULL */
    _Atomic uint64_t folder_most_bytes[FOLDERS_MOST]; /* that our file there may hold */
    _Atomic uint64_t disk_most_bytes;                 /* that all our files may */
    _Atomic uint64_t waits_until_ns; /* for its turn, unless that is renewed; or 0 */
    atomic_bool must_exit;

    /* From any thread: requests, which are numbered. */
    _Atomic uint64_t wanted_bytes;
    atomic_bool is_restoring; /* whoever sets this owns `all_is_restored` and the range */
    atomic_bool all_is_restored;
    _Atomic uintptr_t restore_start;
    _Atomic uintptr_t restore_end; /* the helper clears it once a pause has held */
    atomic_bool wants_tidying;
    _Atomic pid_t handover_thread; /* a thread, which has set `handover`; or 0 */
    struct handover handover;
    futex asked;

    /* From the helper. */
    futex answered;
    futex proof;
    _Atomic enum pause_obstacle obstacle;
    _Atomic uint64_t folder_used_bytes[FOLDERS_MOST];
    _Atomic uint64_t disk_used_bytes;
    _Atomic uint64_t room_bytes; /* below the trigger at the last look, less fills since */
    _Atomic uint64_t swapped_bytes;
    _Atomic uint64_t written_bytes;
    _Atomic uint64_t evicted_bytes;
    _Atomic uint64_t pauses;
    _Atomic uint64_t paused_ns;
    _Atomic uint64_t braked_ns;
    _Atomic uint64_t returned_bytes; /* from the swap files and the pools */
    _Atomic uint64_t waited_ns;      /* for turns, in all */
    _Atomic uint64_t held_ns;        /* when the program last was, for that */
    atomic_bool was_signalled;       /* meanwhile; the supervisor clears this */
    atomic_bool falls_short; /* the last pause for a lack of room left RSS above the trigger */
    atomic_bool has_forked;  /* a child may map our files; fork() sets this too */
    atomic_bool was_needed;  /* RSS has reached the trigger; placement sets this too */
};

extern struct swap_state swap_state;

/* ---- stillness.c ---- */
/*
 * *Stillness* is a time in which the calling thread is the only one of the program's that runs. A
 * program with one thread always has it. Otherwise the helper stops the others.
 *
 * The caller holds disks_lock(), and takes every lock that it will need beforehand. If it waits for
 * a lock all the same, a stopped thread may have it, so the helper ends the stillness early.
 */

/* False if the other threads can't be stopped. stillness_end() follows in either case. */
bool stillness_begin(void);

/* Whether it has lasted from its beginning until now. */
bool stillness_lasts(void);

/* The same, and no other MPI rank can write meanwhile either, so that pages may be replaced. */
bool stillness_bars_ranks(void);

void stillness_end(void);

/* For the helper. If a thread has asked for stillness, this returns when that is over. */
void stillness_serve(void);
bool stillness_is_asked(void);

void stillness_after_fork_in_child(void);

/* ---- swap_disks.c ---- */
/* Tells the helper where it may swap to, and how much. */

/*
 * Under disks_lock(). Makes the file the helper's, before the fork that it was frozen for, and
 * waits for a pause. That also has every thread that waits on a futex in the file wait anew: the
 * kernel names such a futex by the kind of mapping.
 */
void swap_disks_hand_over(const struct handover *handover);

/* Under disks_lock(). Waits for a pause, which frees what the swap files no longer need. */
void swap_disks_reclaim(void);

/* What all swap files may hold. Any thread may ask. */
uint64_t swap_disks_most_bytes(void);

/* ---- uses.c ---- */
/* What the program's threads tell the helper about memory that is in use. It is only advice. */

/* The range is about to be used. Only the latest few are remembered. */
void swap_note_use(const void *start, uint64_t bytes);

/* The same, and it stays in use until swap_end_uses(). `held` is a set that starts as 0. */
void swap_begin_use(uint64_t *held, const void *start, uint64_t bytes);
void swap_end_uses(uint64_t *held);

/* For the helper, after each survey. */
void swap_uses_apply(const struct replacement *policy, struct swap_units units,
                     uint64_t unit_bytes);

#endif
