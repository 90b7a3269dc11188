/* Attributes the anonymous memory that the program maps for itself, as far as it touches it. */
#ifndef SPILLWAY_RECORD_MAPPINGS_H
#define SPILLWAY_RECORD_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>

/* After mmap() or mremap() has made a writable anonymous mapping. */
void mappings_add(const void *start, size_t bytes, const void *caller);

/* Before the range is unmapped, moved or mapped over. True if any of it was attributed. */
bool mappings_forget(const void *start, size_t bytes);

#endif
