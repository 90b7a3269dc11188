#include "shim/alloc/internal.h"

#include "shim/alloc/stand_ins.h"
#include "shim/os/sandbox/sandbox.h"

#include <errno.h>
#include <string.h>

enum { EXIT_WORDS = 6 };

enum action {
    FREES,
    MEASURES,
    REALLOCATES,            /* just as realloc() does */
    REALLOCATES_WITH_FLAGS, /* the same if its third argument is 0 */
    MOVES,                  /* resizes in a way of its own, and returns the block or NULL */
    MOVES_OR_FREES,         /* the same, and frees the block if it fails */
    MOVES_POINTER,          /* takes the address of the block's pointer, and returns an error */
    EXTENDS,                /* resizes in place, and returns the size */
    EXPANDS                 /* resizes in place, and returns the block or NULL */
};

struct call {
    exit_call *original;
    enum action action;
    unsigned at; /* the word that has the block. A new size follows it */
    uintptr_t words[EXIT_WORDS];
};

exit_call *exit_originals[EXIT_COUNT];

static uintptr_t forward(const struct call *call)
{
    const uintptr_t *words = call->words;
    return call->original(words[0], words[1], words[2], words[3], words[4], words[5]);
}

static void release_tracked(void *block)
{
    if (has_withdrawn())
        withdrawn_free(block);
    else
        release_if_large(block);
}

static void *copy_to_heap(void *spilled)
{
    const size_t bytes = allocation_usable_bytes(spilled);
    void *copy = heap.calloc(1, bytes);
    if (!copy || has_withdrawn())
        return copy ? memcpy(copy, spilled, bytes) : NULL;
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    copy_within_budget(copy, spilled, bytes);
    reentry_guard_end(guard);
    signal_hold_end();
    return copy;
}

/* The allocator works on a copy that it knows. If it fails, the spilled block still stands. */
static uintptr_t move_spilled(struct call call, void *spilled)
{
    void *copy = copy_to_heap(spilled);
    const bool takes_pointer = call.action == MOVES_POINTER;
    if (!copy)
        return takes_pointer ? ENOMEM : 0;
    void **pointer = (void **)call.words[call.at];
    call.words[call.at] = takes_pointer ? (uintptr_t)&copy : (uintptr_t)copy;
    const uintptr_t result = forward(&call);
    const bool is_gone = takes_pointer
                             ? (int)result == 0
                             : result || call.action == MOVES_OR_FREES || !call.words[call.at + 1];
    if (is_gone)
        release_tracked(spilled);
    else
        heap.free(copy);
    if (is_gone && takes_pointer)
        *pointer = copy;
    return result;
}

static uintptr_t reallocate_tracked(const struct allocation *allocation, size_t bytes)
{
    if (allocation_serves(allocation, bytes))
        return (uintptr_t)allocation->start;
    if (has_withdrawn())
        return (uintptr_t)withdrawn_realloc(allocation->start, bytes);
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    const void *start = bytes <= PTRDIFF_MAX ? reallocate_large(allocation->start, bytes) : NULL;
    reentry_guard_end(guard);
    signal_hold_end();
    if (!start)
        errno = ENOMEM;
    return (uintptr_t)start;
}

/* `allocation` is NULL for a block that is not in the table. */
static uintptr_t resize(const struct call *call, void *block, const struct allocation *allocation)
{
    const size_t bytes = call->words[call->at + 1];
    const bool is_plain = call->action == REALLOCATES ||
                          (call->action == REALLOCATES_WITH_FLAGS && (int)call->words[2] == 0);
    if (!allocation)
        return is_plain && block && heap_kind == HEAP_GLIBC
                   ? (uintptr_t)anonymous_realloc(block, bytes)
                   : forward(call);
    if (is_plain && bytes > 0)
        return reallocate_tracked(allocation, bytes);
    if (!allocation->region.start) {
        allocation_disown(block);
        return forward(call);
    }
    if (call->action == EXTENDS)
        return allocation_usable_bytes(block);
    if (call->action == EXPANDS)
        return bytes <= allocation_usable_bytes(block) ? (uintptr_t)block : 0;
    return move_spilled(*call, block);
}

static __attribute__((noinline)) uintptr_t take_exit(const struct call *call)
{
    void *block = (void *)call->words[call->at];
    if (call->action == MOVES_POINTER && block)
        block = *(void **)block;
    struct allocation allocation;
    const bool is_tracked = allocation_table_find(block, &allocation);
    if (call->action == MEASURES)
        return is_tracked && allocation.region.start ? allocation_usable_bytes(block)
                                                     : forward(call);
    if (!has_withdrawn())
        small_block_forget(block);
    if (call->action != FREES)
        return resize(call, block, is_tracked ? &allocation : NULL);
    if (!is_tracked)
        return forward(call);
    release_tracked(block);
    return 0;
}

#define DEFINE_STAND_IN(name, action, at)                                                          \
    uintptr_t stand_in_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,     \
                              uintptr_t f)                                                         \
    {                                                                                              \
        if ((action) == FREES && !may_be_known((const void *)a))                                   \
            return exit_originals[EXIT_##name](a, b, c, d, e, f);                                  \
        return take_exit(                                                                          \
            &(struct call){exit_originals[EXIT_##name], action, at, {a, b, c, d, e, f}});          \
    }

EVERY_EXIT(DEFINE_STAND_IN)
