/* What the supervisor, the program's threads and the helper share. */
#ifndef SPILLWAY_SWAP_SHARED_STATE_H
#define SPILLWAY_SWAP_SHARED_STATE_H

#include "shim/os/futex.h"
#include "shim/os/proc/descriptor.h"
#include "shim/record/record.h"
#include "shim/spill/folders.h"

#include <stdatomic.h>

/* A new helper tries a pause. It may ask the supervisor for permission to trace, and then try
 * again. */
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
    atomic_bool must_exit;

    /* From any thread: requests, which are numbered. */
    _Atomic uint64_t wanted_bytes;
    atomic_bool is_restoring; /* whoever sets this owns the next three */
    atomic_bool all_is_restored;
    _Atomic uintptr_t restore_start;
    _Atomic uintptr_t restore_end; /* the helper clears it once a pause has held */
    atomic_bool wants_tidying;
    _Atomic pid_t handover_thread; /* a thread, which has set the next one; or 0 */
    struct handover handover;
    futex asked;

    /* From the helper. */
    futex answered;
    futex proof;
    _Atomic enum pause_obstacle obstacle;
    _Atomic uint64_t folder_used_bytes[FOLDERS_MOST];
    _Atomic uint64_t disk_used_bytes;
    _Atomic uint64_t room_bytes; /* below the trigger, at the last look */
    _Atomic uint64_t swapped_bytes;
    _Atomic uint64_t written_bytes;
    _Atomic uint64_t evicted_bytes;
    _Atomic uint64_t pauses;
    _Atomic uint64_t paused_ns;
    _Atomic uint64_t braked_ns;
    atomic_bool falls_short; /* the last pause for a lack of room left RSS above the trigger */
    atomic_bool has_forked;  /* a child may map our files; fork() sets this too */
    atomic_bool was_needed;  /* RSS has reached the trigger; placement sets this too */
};

extern struct swap_state swap_state;

#endif
