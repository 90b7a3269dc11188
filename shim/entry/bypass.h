/*
 * A *bypass* is a way to libc's functions that does not lead through our wrappers. Each ends the
 * swap. One that can fork, or discard or replace pages, ends the pools too, as raw code does.
 *
 * The functions that prepare for one are false if memory can't be made safe from it. The call that
 * asked for it should then fail.
 */
#ifndef SPILLWAY_ENTRY_BYPASS_H
#define SPILLWAY_ENTRY_BYPASS_H

#include <stdbool.h>

/* Before a look-up gives the program glibc's own function of this name, or a later wrapper's. */
bool bypass_by_name(const char *name);

/*
 * Whether the name is a dangerous one, and the address lies in an object that comes after us; or,
 * for the second, in one that did not come with the program. Both under the re-entry guard.
 */
bool bypass_is_wrapper_after_us(const char *name, const void *address);
bool bypass_is_opened_wrapper(const char *name, const void *address);

/*
 * Before code can call dlvsym(), when not all of glibc could be redirected. We don't see what it
 * asks for, so every dangerous name that still leads past us counts.
 */
bool bypass_by_version(void);

/* Before a look-up with RTLD_NEXT by code that is no wrapper. Only a dangerous name counts. */
bool bypass_if_next(const char *name, const void *caller);

/* Before a library is bound to glibc first, when not all of that could be redirected. */
bool bypass_by_deep_binding(void);

/* Before a library is opened in another namespace, which has a libc of its own. */
bool bypass_by_namespace(void);

#endif
