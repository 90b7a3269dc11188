/* The program's advice about memory that it takes for its heap. */
#include "shim/entry/madvise.h"

#include "planner/bytes.h"
#include "shim/alloc/allocate.h"
#include "shim/alloc/attributes.h"
#include "shim/alloc/withdrawn.h"
#include "shim/entry/exported.h"
#include "shim/entry/next.h"
#include "shim/os/pages.h"
#include "shim/os/reentry_guard.h"
#include "shim/os/sandbox.h"
#include "shim/pager/pin.h"
#include "shim/spill/dma.h"
#include "shim/spill/pool.h"
#include "shim/spill/pool_gate.h"

#include <errno.h>

/*
 * Heap memory reads as zeroes afterwards. The program may have taken its rights to it away. The
 * ends of a static array lie outside its pool, and may be swapped.
 */
static int discard(char *start, size_t bytes)
{
    const int result = pool_holds(start, bytes)
                           ? next.madvise(start, bytes, MADV_DONTNEED)
                           : anonymous_madvise(next.madvise, start, bytes, MADV_DONTNEED);
    if (result != 0)
        return errno;
    const struct chunk_range chunks = chunks_under(start, bytes);
    if (chunks.first == chunks.end)
        return 0;
    const struct pool *pool = chunks.first->pool;
    char *first = (char *)max_u64((uintptr_t)start, (uintptr_t)pool->base);
    const uint64_t count = min_u64((uintptr_t)start + round_up(bytes, page_bytes()),
                                   (uintptr_t)chunk_address(chunks.end - 1) + CHUNK_BYTES) -
                           (uintptr_t)first;
    if (spill_file_clear(&pool->file, pool_offset(pool, first), count) != 0)
        copy_within_budget(first, NULL, count);
    return 0;
}

/* 0 or an errno value. */
static int take_advice(char *start, size_t bytes, int advice)
{
    switch (advice) {
    case ADVICE_DONTNEED_LOCKED:
    case MADV_DONTNEED:
        return discard(start, bytes);
    case MADV_REMOVE: /* as for the heap; here it would give up the reserved space */
        return EINVAL;
    case MADV_FREE:
    case ADVICE_COLD:
    case ADVICE_PAGE_OUT:
        advise_range(start, bytes, HINT_UNCACHED);
        return 0;
    case MADV_WILLNEED:
        advise_range(start, bytes, HINT_CACHED);
        return 0;
    case MADV_NORMAL: /* read-around is ours to choose */
    case MADV_SEQUENTIAL:
    case MADV_RANDOM:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
        return 0;
    default: /* it means the same for a file mapping */
        attributes_note_advice();
        return next.madvise(start, bytes, advice) == 0 ? 0 : errno;
    }
}

static int advise_pool(void *start, size_t bytes, int advice)
{
    struct reentry_guard guard = reentry_guard_begin();
    const int error = take_advice(start, bytes, advice);
    if (error)
        guard.saved_errno = error;
    reentry_guard_end(guard);
    return error ? -1 : 0;
}

int program_madvise(range_call *call, void *start, size_t bytes, int advice)
{
    if (has_withdrawn() && !reentry_guard_is_active())
        return withdrawn_madvise(call, start, bytes, advice);
    if (!is_spilled(start, bytes) || (uintptr_t)start % page_bytes() != 0 ||
        dma_is_announcing(start))
        return anonymous_madvise(call, start, bytes, advice);
    pool_gate_enter(VISIT_BRIEF);
    const int result = is_spilled(start, bytes) /* unless a fork has just frozen it */
                           ? advise_pool(start, bytes, advice)
                           : anonymous_madvise(call, start, bytes, advice);
    pool_gate_leave(VISIT_BRIEF);
    return result;
}

/* RDMA libraries listen in libc's madvise(), so advice must not go straight to the kernel. */
EXPORTED int madvise(void *start, size_t bytes, int advice)
{
    return program_madvise(next.madvise, start, bytes, advice);
}
