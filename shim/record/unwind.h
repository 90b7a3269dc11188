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

/* Return addresses, innermost first. `cache_is_stale` once code that was unwound has gone. */
int unwind_stack(void **frames, int capacity, bool cache_is_stale);

/* Loads now what unwind_stack() would otherwise load when it first needs it. */
void unwind_load_all(void);

void unwind_before_fork(void);
void unwind_after_fork(bool in_child);

#endif
