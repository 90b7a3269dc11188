/* The calling thread's stack, by libunwind, with libc's backtrace() as the fallback. */
#ifndef SPILLWAY_RECORD_UNWIND_H
#define SPILLWAY_RECORD_UNWIND_H

#include <stdbool.h>

/*
 * Brackets all use of the loader's locks, which a forked child could inherit in a locked state.
 * False, with no need to leave, if this thread is inside already or the moment is unsafe.
 */
bool unwind_enter(void);
void unwind_leave(void);

/*
 * Around the program's own dl_iterate_phdr(), if the first returns true. Its callback may wait for
 * a thread that allocates, as Python's do, so no thread unwinds while it holds the loader's lock.
 */
bool unwind_before_walk(void);
void unwind_after_walk(void);

/*
 * Return addresses, innermost first. libunwind's cache takes 256 KiB for each thread, and trusts
 * what it has learnt of an address even if other code lies there now. Avoiding it is slower.
 */
int unwind_stack(void **frames, int capacity, bool avoids_cache);

/* Loads now what unwind_stack() would otherwise load when it first needs it. */
void unwind_load_all(void);
bool unwind_is_loaded(void);

void unwind_before_fork(void);
void unwind_after_fork(bool in_child);

#endif
