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

/* The function that `usable_size` leads to. It is another allocator's if this one has none. */
uintptr_t heap_usable_size_address(void);

#endif
