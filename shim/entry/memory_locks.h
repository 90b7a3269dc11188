/* mlockall() is to lock the program's memory, and to count only that against `ulimit -l`. */
#ifndef SPILLWAY_ENTRY_MEMORY_LOCKS_H
#define SPILLWAY_ENTRY_MEMORY_LOCKS_H

#include "shim/entry/next.h"

/* An mmap() of our own. The mapping is listed as ours, and is not locked. */
void *map_own(map_call *call, void *wanted, size_t bytes, int protection, int flags, int fd,
              off_t offset);

#endif
