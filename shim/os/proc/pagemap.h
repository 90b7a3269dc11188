/* Which of this process's pages are resident: quick enough to ask a thousand times a second. */
#ifndef SPILLWAY_OS_PAGEMAP_H
#define SPILLWAY_OS_PAGEMAP_H

#include "planner/paging/chunks.h"
#include "shim/os/proc/descriptor.h"

#include <stddef.h>
#include <stdint.h>

/* One read covers a chunk at most. */
#define PAGEMAP_MOST_PAGES CHUNK_MOST_PAGES

/* Keeps two /proc files open. Starts as all zeroes, and serves one thread at a time. */
struct pagemap {
    struct descriptor totals;
    struct descriptor pages;
};

struct resident {
    uint64_t total_bytes;
    uint64_t file_bytes; /* mapped files and shared memory */
};

/* From the text of /proc/PID/statm. All zeroes if that is something else. */
struct resident resident_in_statm(const char *text);

/*
 * On a thread of ours, each read would have to open its file anew in another thread. This opens
 * both for good, and is for when no thread of the program's can be about to open a file.
 */
struct pagemap pagemap_open(void);

bool pagemap_read_totals(struct pagemap *pagemap, struct resident *resident);

/* Sets one flag per page: whether the page is mapped, or swapped out. False if it can't be told. */
bool pagemap_read(struct pagemap *pagemap, const void *start, size_t pages, unsigned char *present);

/* In a forked child, the files still describe the parent. */
void pagemap_close(struct pagemap *pagemap);

#endif
