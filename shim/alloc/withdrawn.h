/*
 * What becomes of the program's memory once we have withdrawn (shim/entry/withdrawal.h). These make
 * no system call but the one that the program asked for, and those of its own allocator.
 */
#ifndef SPILLWAY_ALLOC_WITHDRAWN_H
#define SPILLWAY_ALLOC_WITHDRAWN_H

#include "shim/swap/as_anonymous.h"

/* Before the filter goes in: notes what is still swapped. */
void withdrawn_list_swapped(void);

/* A spilled block keeps its addresses and its disk space until the process ends. */
void withdrawn_free(void *pointer);
void *withdrawn_realloc(void *pointer, size_t bytes);

int withdrawn_madvise(range_call *call, void *start, size_t bytes, int advice);
void *withdrawn_mremap(remap_call *call, struct remapping remapping);

#endif
