/* The allocator that the program would have reached without us: glibc's, or one preloaded later. */
#ifndef SPILLWAY_OS_HEAP_H
#define SPILLWAY_OS_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Usable at any time: until the real functions are found, these find them first. */
struct heap {
    void *(*malloc)(size_t bytes);
    void (*free)(void *pointer);
    void *(*calloc)(size_t count, size_t bytes);
    void *(*realloc)(void *pointer, size_t bytes);
    void *(*memalign)(size_t alignment, size_t bytes);
    void *(*aligned_alloc)(size_t alignment, size_t bytes);
    int (*posix_memalign)(void **pointer, size_t alignment, size_t bytes);
    size_t (*usable_size)(void *pointer);
};

extern struct heap heap __attribute__((visibility("hidden")));

enum heap_kind {
    HEAP_SIZELESS, /* unknown, with no malloc_usable_size() of its own; or not looked at yet */
    HEAP_UNKNOWN,
    HEAP_GLIBC,
    HEAP_OTHER /* jemalloc, tcmalloc, mimalloc or TBB's */
};

extern _Atomic enum heap_kind heap_kind __attribute__((visibility("hidden")));

void heap_set_kind(enum heap_kind kind);

/* Whether realloc() may give the block to glibc's own mremap(), which we don't see. */
bool heap_may_remap(const void *block);

/* The allocator's own functions, with nothing of ours in between. */
const struct heap *heap_functions(void);

/* The function that `usable_size` leads to. It is another allocator's if this one has none. */
uintptr_t heap_usable_size_address(void);

#endif
