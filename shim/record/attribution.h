/*
 * Finds the site of a small allocation or a mapping. Unlike a large allocation, these are made
 * from everywhere: inside the loader, the unwinder and other allocators, on tiny stacks, and in the
 * handlers of crashes. So this does only what is safe where it is called.
 */
#ifndef SPILLWAY_RECORD_ATTRIBUTION_H
#define SPILLWAY_RECORD_ATTRIBUTION_H

#include "shim/record/format/layout.h"

#include <stdbool.h>

/* Before main. `sees_allocations` if the program's malloc() is ours. */
void attribution_start(bool sees_allocations);

/* The program has installed a seccomp filter, which may kill it for a system call of ours. */
void attribution_stop(void);
bool attribution_is_stopped(void);

/* False during our own work, and when nothing records. */
bool attribution_is_possible(void);

/*
 * `kind` is SITE_SMALL or SITE_MMAP, and `caller` is the call's return address. Gives 0 if there is
 * no site to be had, or if the caller is an allocator whose blocks are counted already.
 */
uint32_t attribution_site(enum site_kind kind, const void *caller, uint64_t bytes);

/* Records that such a call has failed for lack of memory. */
void attribution_refused(enum site_kind kind, const void *caller, uint64_t bytes);

#endif
