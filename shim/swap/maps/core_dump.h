/* Keeps swapped memory in a core dump, with no change to the process's coredump_filter. */
#ifndef SPILLWAY_SWAP_CORE_DUMP_H
#define SPILLWAY_SWAP_CORE_DUMP_H

#include <stdint.h>

/*
 * For a private mapping of a file, whose first page is unchanged and which nobody else can write to
 * meanwhile. It lasts through mremap(), mprotect() and fork().
 */
void core_dump_include(uintptr_t start, uint64_t bytes, int protection);

#endif
