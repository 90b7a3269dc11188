/*
 * The memory below us: the next allocator, which mappings are our own, and how much of a range has
 * been touched. Any thread may call these, and none takes a lock of ours.
 */
#ifndef SPILLWAY_OS_MEMORY_MEMORY_H
#define SPILLWAY_OS_MEMORY_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- heap.c ---- */
/* The allocator that the program would have reached without us: glibc's, or one preloaded later. */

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

/* ---- own_memory.c ---- */
/*
 * Which mappings are ours, so that the program's mlockall() neither counts nor fills them. The
 * wrappers of mmap() keep the list.
 */

struct address_range {
    uintptr_t start;
    uintptr_t end;
};

/* A mapping that finds no place in the list passes for the program's. */
void own_memory_add(const void *start, size_t bytes);

/* Strikes off every mapping that the range touches. */
void own_memory_forget(const void *start, size_t bytes);

/*
 * The lowest of ours that ends after the address, this library included. It is empty, and at the
 * highest address, if there is none.
 */
struct address_range own_memory_after(uintptr_t address);

/* Whether the program has asked for all its new mappings to be locked. */
void future_memory_set_locked(bool is_locked);
bool future_memory_is_locked(void);

/* ---- touched.c ---- */

struct touched {
    uint64_t bytes;
    uint64_t prefix_bytes; /* of those, the whole pages at its start */
};

/* True for a range that is in use even though its pages may not be resident. */
typedef bool use_test(const void *start, uint64_t bytes);

/*
 * Asks the kernel which anonymous pages are resident, after the prefix that is known to be. The odd
 * ends of the range count as touched. `is_in_use` may be NULL. The range may have been unmapped
 * meanwhile.
 */
struct touched touched_survey(const char *start, uint64_t bytes, uint64_t prefix_bytes,
                              use_test *is_in_use);

#endif
