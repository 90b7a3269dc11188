/*
 * Asks the kernel whether memory can be read, once for each page. The answer holds only while
 * nobody unmaps that memory, so the caller needs its own reason to believe that nobody will.
 */
#ifndef SPILLWAY_OS_READABLE_H
#define SPILLWAY_OS_READABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LEAST_PAGE_BYTES = 4096 };

/* Pages that one walk has found readable. It starts as all zeroes. */
struct readable_pages {
    uintptr_t pages[16];
};

bool bytes_are_readable(struct readable_pages *known, uintptr_t start, size_t bytes);

/* The same for a structure, which must also be aligned as a pointer is. */
bool is_readable(struct readable_pages *known, const void *start, size_t bytes);

#endif
