/* The malloc family. Each tests for the small case, and then forwards or hands over. */
#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/blas/blas.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define SLOW_PATH __attribute__((noinline))

static inline bool is_below_threshold(size_t bytes)
{
    return __builtin_expect(bytes < atomic_load_explicit(&small_below_bytes, memory_order_relaxed),
                            1);
}

/* A size that no object can have gets the heap's own refusal. */
static bool is_ours(size_t bytes)
{
    return bytes <= PTRDIFF_MAX && shim_ready() && !is_below_threshold(bytes) &&
           exits_allow_tracking();
}

/* So does an alignment that is not a power of two, or the heap's own rounding of it. */
static bool is_ours_aligned(size_t alignment, size_t bytes)
{
    return !is_below_threshold(bytes) && alignment > 0 && (alignment & (alignment - 1)) == 0 &&
           alignment <= GIB && is_ours(bytes);
}

static struct reentry_guard enter(void)
{
    signal_hold_begin();
    return reentry_guard_begin();
}

static void *end_guard(struct reentry_guard guard, void *result)
{
    if (!result)
        guard.saved_errno = ENOMEM;
    reentry_guard_end(guard);
    signal_hold_end();
    return result;
}

static SLOW_PATH void *allocate(struct request request)
{
    const struct reentry_guard guard = enter();
    return end_guard(guard, allocate_large(request));
}

static SLOW_PATH void *note_due(void *block, size_t bytes, const void *caller)
{
    if (!has_withdrawn())
        supervisor_note_growth(bytes);
    return small_block_allocated(block, bytes, caller);
}

/* For a block from the heap, in the functions that can afford to look at their result. */
static void *counted(void *block, size_t bytes, const void *caller)
{
    return is_below_threshold(bytes) && small_block_is_due(bytes) ? note_due(block, bytes, caller)
                                                                  : block;
}

static SLOW_PATH void *malloc_large(size_t bytes)
{
    return is_ours(bytes) ? allocate((struct request){.bytes = bytes}) : heap.malloc(bytes);
}

static SLOW_PATH void *malloc_due(size_t bytes, const void *caller)
{
    return note_due(heap.malloc(bytes), bytes, caller);
}

EXPORTED void *malloc(size_t bytes)
{
    if (!is_below_threshold(bytes))
        return malloc_large(bytes);
    return small_block_is_due(bytes) ? malloc_due(bytes, CALLER) : heap.malloc(bytes);
}

static SLOW_PATH void free_maybe_known(void *pointer)
{
    if (has_withdrawn()) {
        withdrawn_free(pointer);
        return;
    }
    small_block_forget(pointer);
    if (release_if_large(pointer))
        numpy_copies_forget();
    else
        heap.free(pointer);
}

EXPORTED void free(void *pointer)
{
    if (may_be_known(pointer))
        free_maybe_known(pointer);
    else
        heap.free(pointer);
}

EXPORTED void *calloc(size_t count, size_t element_bytes)
{
    const size_t bytes = mul_u64(count, element_bytes);
    if (is_below_threshold(bytes) || !is_ours(bytes))
        return counted(heap.calloc(count, element_bytes), bytes, CALLER);
    return allocate((struct request){.bytes = bytes, .zeroed = true});
}

static SLOW_PATH void *realloc_maybe_known(void *pointer, size_t bytes, const void *caller)
{
    struct allocation allocation;
    if (has_withdrawn())
        return withdrawn_realloc(pointer, bytes);
    if (!pointer)
        return counted(malloc_large(bytes), bytes, caller);
    small_block_forget(pointer);
    const bool is_tracked = allocation_table_find(pointer, &allocation);
    if (is_tracked && allocation_serves(&allocation, bytes))
        return pointer;
    if (!is_tracked && (is_below_threshold(bytes) || !is_ours(bytes)))
        return counted(anonymous_realloc(pointer, bytes), bytes, caller);
    if (bytes == 0) {
        free_maybe_known(pointer);
        return NULL;
    }
    const struct reentry_guard guard = enter();
    return end_guard(guard, bytes <= PTRDIFF_MAX ? reallocate_large(pointer, bytes) : NULL);
}

EXPORTED void *realloc(void *pointer, size_t bytes)
{
    if (bytes < REALLOC_MAY_REMAP_BYTES && is_below_threshold(bytes) && !may_be_known(pointer))
        return counted(heap.realloc(pointer, bytes), bytes, CALLER);
    return realloc_maybe_known(pointer, bytes, CALLER);
}

EXPORTED void *reallocarray(void *pointer, size_t count, size_t element_bytes)
{
    return realloc(pointer, mul_u64(count, element_bytes));
}

/* A block that is refused for its alignment has not met a limit. */
static void *counted_if_aligned(void *block, size_t bytes, const void *caller)
{
    return block || errno == ENOMEM ? counted(block, bytes, caller) : NULL;
}

EXPORTED void *memalign(size_t alignment, size_t bytes)
{
    if (!is_ours_aligned(alignment, bytes))
        return counted_if_aligned(heap.memalign(alignment, bytes), bytes, CALLER);
    return allocate((struct request){.bytes = bytes, .alignment = alignment});
}

EXPORTED void *aligned_alloc(size_t alignment, size_t bytes)
{
    if (!is_ours_aligned(alignment, bytes))
        return counted_if_aligned(heap.aligned_alloc(alignment, bytes), bytes, CALLER);
    return allocate((struct request){.bytes = bytes, .alignment = alignment});
}

EXPORTED int posix_memalign(void **pointer, size_t alignment, size_t bytes)
{
    if (alignment < sizeof(void *) || !is_ours_aligned(alignment, bytes)) {
        const int error = heap.posix_memalign(pointer, alignment, bytes);
        if (error != EINVAL)
            counted(error ? NULL : *pointer, bytes, CALLER);
        return error;
    }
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
