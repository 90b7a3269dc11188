/*
 * A *bypass* is a way to libc's functions that does not lead through our wrappers. Each ends the
 * swap. One that can fork, or discard or replace pages, ends the pools too, as raw code does.
 */
#ifndef SPILLWAY_ENTRY_BYPASS_H
#define SPILLWAY_ENTRY_BYPASS_H

/* Before a look-up gives the program glibc's own function of this name. */
void bypass_by_name(const char *name);

/* Before a look-up with RTLD_NEXT by code that is no wrapper. Only a dangerous name counts. */
void bypass_if_next(const char *name, const void *caller);

/* Before a library is bound to glibc first, when not all of that could be redirected. */
void bypass_by_deep_binding(void);

/* Before a library is opened in another namespace, which has a libc of its own. */
void bypass_by_namespace(void);

#endif
