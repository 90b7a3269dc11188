/* What the exported symbols share. */
#ifndef SPILLWAY_ENTRY_EXPORTED_H
#define SPILLWAY_ENTRY_EXPORTED_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))

/* In an exported function, the address that it returns to. */
#define CALLER __builtin_return_address(0)

#ifdef __clang__
#define KEEPS_TAIL_CALLS
#define TAIL_CALL __attribute__((musttail))
#else
#define KEEPS_TAIL_CALLS                                                                           \
    __attribute__((optimize("O2", "optimize-sibling-calls"), no_sanitize_thread))
#define TAIL_CALL
#endif

/* Allocations below this go straight to the heap. It is a low guess until the options are read. */
extern atomic_size_t small_below_bytes __attribute__((visibility("hidden")));

/*
 * Starts the shim if it has not started: another library's constructor may call before ours has
 * run. False while it is too early, and during our own work; the caller then just forwards.
 */
bool shim_ready(void);

/*
 * Static arrays can move to disk only while the program has one thread. If another library's
 * constructor starts a second, this does the work of our own constructor first.
 */
void start_before_first_thread(void);

/* Registers our fork handlers, if they are not registered yet. */
void register_fork_handlers(void);

#endif
