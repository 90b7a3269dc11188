/*
 * Swapped memory is a private mapping of a file, in several pieces. These make it answer as the
 * anonymous memory that the program takes it for. Each has the result and errno of its namesake,
 * and takes the function that the program would have reached.
 */
#ifndef SPILLWAY_SWAP_AS_ANONYMOUS_H
#define SPILLWAY_SWAP_AS_ANONYMOUS_H

#include <stddef.h>

typedef int range_call(void *start, size_t bytes, int argument);
typedef void *remap_call(void *start, size_t bytes, size_t new_bytes, int flags, ...);

int anonymous_madvise(range_call *next, void *start, size_t bytes, int advice);
int anonymous_mprotect(range_call *next, void *start, size_t bytes, int protection);

/* Before a call that takes only anonymous memory. The range stays so until busy_end(). */
size_t anonymous_begin(const void *start, size_t bytes);

/*
 * The kernel is about to keep these pages, as a pipe does. They must not be the swap file's own,
 * since its space is reused once the program has unmapped them.
 */
void anonymous_lend(const void *start, size_t bytes);

struct remapping {
    void *start;
    size_t bytes;
    size_t new_bytes;
    int flags;
    void *target;
};

void *anonymous_mremap(remap_call *next, struct remapping remapping);

/* The heap's realloc(). glibc calls mremap() for a block with a mapping of its own, unseen. */
void *anonymous_realloc(void *pointer, size_t bytes);

/* Below this size, glibc never has to grow a mapping. */
#define REALLOC_MAY_REMAP_BYTES 2048

/* A block that is about to be freed need not be read back from its swap file by the next owner. */
void anonymous_forget(char *start, size_t bytes);

#endif
