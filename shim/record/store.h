/*
 * Where this process's record lives: a shared mapping of the record file, or of anonymous memory.
 * Neither counts against RLIMIT_DATA, and neither is resident until it is touched.
 */
#ifndef SPILLWAY_RECORD_STORE_H
#define SPILLWAY_RECORD_STORE_H

#include "planner/common/likely.h"
#include "shim/os/proc/descriptor.h"
#include "shim/record/format/layout.h"

#include <limits.h>
#include <sys/types.h>

struct store {
    struct record_base *base; /* NULL while nothing records */
    /* The base is mapped at its first use. Most of a job's processes end without one. */
    _Atomic bool is_due;
    uint64_t origin_ns; /* the clock when the record began */
    bool logs_calls;
    /* The kernel zeroes this in every child, even one that runs no fork handlers. It is set with
     * `base`. */
    bool *is_ours;
    pid_t pid;
    struct descriptor file;
    uint32_t ring_count;
    /* There is a file, or one is made when it is due. Only then is memory sampled. */
    bool wants_file;
    /*
     * Sampling takes the lock in any malloc() or munmap(). Its holder then takes no signal, since a
     * garbage collector's handler would keep it until every other thread had stopped too.
     */
    _Atomic bool blocks_signals;
    /* These come last, so that a small process touches only one page. */
    char path[PATH_MAX]; /* empty without a file */
    struct stored_ring *rings[RECORD_RINGS];
};

extern struct store store __attribute__((visibility("hidden")));

/* Makes what was written so far visible before a count that a reader goes by. */
#define STORE_PUBLISH(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)

/* False in a child that still has its parent's record mapped. It must leave that alone. */
static inline bool store_is_ours(void)
{
    return !store.is_ours || *store.is_ours;
}

/* Sets `base` if that is due, unless there is no memory for one. It is safe in a signal handler. */
void store_open(void);

static inline bool store_is_open(void)
{
    if (UNLIKELY(store.is_due))
        store_open();
    return store.base && *store.is_ours;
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

#endif
