/*
 * The lock that dl_iterate_phdr() takes. glibc leaves it taken in a child if another thread had it
 * at the fork. Alone, the child's malloc() and dlsym() don't need it, but ours do.
 */
#ifndef SPILLWAY_LOADER_LIST_LOCK_H
#define SPILLWAY_LOADER_LIST_LOCK_H

#include <link.h>
#include <stdbool.h>

/* Finds it among the loader's variables, given glibc's own dl_iterate_phdr(). */
void list_lock_find(__typeof__(dl_iterate_phdr) *walk);

/* Frees it, in a child that has one thread. True if it was taken. */
bool list_lock_reset(void);

#endif
