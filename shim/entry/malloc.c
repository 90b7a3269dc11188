/* The malloc family. Each tests for the small case, and then forwards or hands over. */
#include "planner/bytes.h"
#include "shim/alloc/allocate.h"
#include "shim/budget/allocation_table.h"
#include "shim/entry/exported.h"
#include "shim/os/heap.h"
#include "shim/os/pages.h"
#include "shim/os/reentry_guard.h"
#include "shim/swap/as_anonymous.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define SLOW_PATH __attribute__((noinline))

static inline bool is_small(size_t bytes)
{
    return __builtin_expect(bytes < atomic_load_explicit(&small_below_bytes, memory_order_relaxed),
                            1);
}

/* A size that no object can have gets the heap's own refusal. */
static bool is_ours(size_t bytes)
{
    return bytes <= PTRDIFF_MAX && shim_ready() && !is_small(bytes);
}

/* So does an alignment that is not a power of two, or the heap's own rounding of it. */
static bool is_ours_aligned(size_t alignment, size_t bytes)
{
    return !is_small(bytes) && alignment > 0 && (alignment & (alignment - 1)) == 0 &&
           alignment <= GIB && is_ours(bytes);
}

static void *leave(struct reentry_guard guard, void *result)
{
    if (!result)
        guard.saved_errno = ENOMEM;
    reentry_guard_end(guard);
    return result;
}

static SLOW_PATH void *allocate(struct request request)
{
    const struct reentry_guard guard = reentry_guard_begin();
    return leave(guard, allocate_large(request));
}

static SLOW_PATH void *malloc_large(size_t bytes)
{
    return is_ours(bytes) ? allocate((struct request){.bytes = bytes}) : heap.malloc(bytes);
}

EXPORTED void *malloc(size_t bytes)
{
    return is_small(bytes) ? heap.malloc(bytes) : malloc_large(bytes);
}

static SLOW_PATH void free_maybe_large(void *pointer)
{
    if (!release_if_large(pointer))
        heap.free(pointer);
}

EXPORTED void free(void *pointer)
{
    if (__builtin_expect(allocation_table_may_hold(pointer), 0))
        free_maybe_large(pointer);
    else
        heap.free(pointer);
}

EXPORTED void *calloc(size_t count, size_t element_bytes)
{
    const size_t bytes = mul_u64(count, element_bytes);
    if (is_small(bytes) || !is_ours(bytes))
        return heap.calloc(count, element_bytes);
    return allocate((struct request){.bytes = bytes, .zeroed = true});
}

static SLOW_PATH void *realloc_maybe_large(void *pointer, size_t bytes)
{
    struct allocation allocation;
    if (!pointer)
        return malloc_large(bytes);
    const bool is_tracked = allocation_table_find(pointer, &allocation);
    if (is_tracked && allocation_serves(&allocation, bytes))
        return pointer;
    if (!is_tracked && (is_small(bytes) || !is_ours(bytes)))
        return anonymous_realloc(pointer, bytes);
    if (bytes == 0) {
        free_maybe_large(pointer);
        return NULL;
    }
    const struct reentry_guard guard = reentry_guard_begin();
    return leave(guard, bytes <= PTRDIFF_MAX ? reallocate_large(pointer, bytes) : NULL);
}

EXPORTED void *realloc(void *pointer, size_t bytes)
{
    if (bytes < REALLOC_MAY_REMAP_BYTES && is_small(bytes) && !allocation_table_may_hold(pointer))
        return heap.realloc(pointer, bytes);
    return realloc_maybe_large(pointer, bytes);
}

EXPORTED void *reallocarray(void *pointer, size_t count, size_t element_bytes)
{
    return realloc(pointer, mul_u64(count, element_bytes));
}

EXPORTED void *memalign(size_t alignment, size_t bytes)
{
    if (!is_ours_aligned(alignment, bytes))
        return heap.memalign(alignment, bytes);
    return allocate((struct request){.bytes = bytes, .alignment = alignment});
}

EXPORTED void *aligned_alloc(size_t alignment, size_t bytes)
{
    if (!is_ours_aligned(alignment, bytes))
        return heap.aligned_alloc(alignment, bytes);
    return allocate((struct request){.bytes = bytes, .alignment = alignment});
}

EXPORTED int posix_memalign(void **pointer, size_t alignment, size_t bytes)
{
    if (alignment < sizeof(void *) || !is_ours_aligned(alignment, bytes))
        return heap.posix_memalign(pointer, alignment, bytes);
    void *start = allocate((struct request){.bytes = bytes, .alignment = alignment});
    if (!start)
        return ENOMEM;
    *pointer = start;
    return 0;
}

EXPORTED void *valloc(size_t bytes)
{
    return memalign(page_bytes(), bytes);
}

EXPORTED void *pvalloc(size_t bytes)
{
    return memalign(page_bytes(), round_up(bytes, page_bytes()));
}

EXPORTED size_t malloc_usable_size(void *pointer)
{
    return allocation_table_may_hold(pointer) ? allocation_usable_bytes(pointer)
                                              : heap.usable_size(pointer);
}
