/* The program's advice about memory that it takes for its heap. */
#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/pager/pager.h"

#include <errno.h>

/* Makes pages read as zeroes, as the heap's would. The program may have protected them. */
static int discard(const struct pool *pool, char *start, size_t bytes, int advice)
{
    if (NEXT(madvise)(start, bytes, advice) != 0)
        return errno;
    const uint64_t offset = pool_offset(pool, start);
    const uint64_t used_bytes = min_u64(bytes, sub_u64(pool->used_chunks * CHUNK_BYTES, offset));
    disks_lock(); /* a fork's copy would not notice this change */
    const int error = used_bytes > 0 ? spill_file_clear(&pool->file, offset, used_bytes) : 0;
    disks_unlock();
    if (error)
        copy_within_budget(start, NULL, used_bytes);
    return 0;
}

/* For pages that all belong to the pool. 0 or an errno value. */
static int take_advice(const struct pool *pool, char *start, size_t bytes, int advice)
{
    switch (advice) {
    case ADVICE_DONTNEED_LOCKED:
    case MADV_DONTNEED:
        return discard(pool, start, bytes, advice);
    case MADV_REMOVE: /* as for the heap; here it would give up the reserved space */
        return EINVAL;
    case MADV_FREE:
    case ADVICE_COLD:
    case ADVICE_PAGE_OUT:
        mark_range_cold(start, bytes, true);
        return 0;
    case MADV_WILLNEED:
        mark_range_cold(start, bytes, false);
        return 0;
    case MADV_NORMAL: /* read-around is ours to choose */
    case MADV_SEQUENTIAL:
    case MADV_RANDOM:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
        return 0;
    case MADV_WIPEONFORK: /* the kernel takes this pair only for anonymous memory */
        return spilled_pages_mark(start, bytes, 0, PAGE_WIPED_ON_FORK) ? 0 : ENOMEM;
    case MADV_KEEPONFORK:
        return spilled_pages_mark(start, bytes, PAGE_WIPED_ON_FORK, 0) ? 0 : ENOMEM;
    case ADVICE_INSTALL_GUARDS: /* they discard the data, which a file would keep */
        return spilled_pages_make_anonymous(start, bytes) &&
                       NEXT(madvise)(start, bytes, advice) == 0
                   ? 0
                   : errno;
    default: /* it means the same for a file mapping */
        return spilled_pages_mark(start, bytes, 0, PAGE_ALTERED) &&
                       NEXT(madvise)(start, bytes, advice) == 0
                   ? 0
                   : errno;
    }
}

/* Takes the advice for the start of the range, and moves `start` on. 0 or an errno value. */
static int advise_next_piece(range_call *call, char **start, const char *end, int advice)
{
    struct pool_piece piece = {0};
    const struct pool *pool = pool_first_piece(*start, (uint64_t)(end - *start), &piece);
    char *first = *start;
    if (!pool || piece.start > first) {
        *start += (pool ? piece.start : end) - first;
        return anonymous_madvise(call, first, (size_t)(*start - first), advice) == 0 ? 0 : errno;
    }
    *start += piece.bytes;
    const struct reentry_guard guard = reentry_guard_begin();
    const int error = take_advice(pool, piece.start, piece.bytes, advice);
    reentry_guard_end(guard);
    return error;
}

int program_madvise(range_call *call, void *start, size_t bytes, int advice)
{
    if (has_withdrawn() && !reentry_guard_is_active())
        return withdrawn_madvise(call, start, bytes, advice);
    if (advice != MADV_HUGEPAGE) /* numpy gives that to every array, and it suits a pool too */
        trials_end_in(start, bytes);
    if (!is_spilled(start, bytes) || (uintptr_t)start % page_bytes() != 0 || bytes > PTRDIFF_MAX ||
        dma_is_announcing(start))
        return anonymous_madvise(call, start, bytes, advice);
    const int saved_errno = errno;
    const char *end = (char *)start + round_up(bytes, page_bytes());
    int error = 0;
    signal_hold_begin_or_borrow();
    pool_gate_enter(VISIT_BRIEF);
    for (char *at = start;
         at < end && (error == 0 || error == ENOMEM);) { /* a hole stops nothing */
        const int result = advise_next_piece(call, &at, end, advice);
        error = result ? result : error;
    }
    pool_gate_exit(VISIT_BRIEF);
    signal_hold_end();
    errno = error ? error : saved_errno;
    return error ? -1 : 0;
}

/* RDMA libraries listen in libc's madvise(), so advice must not go straight to the kernel. */
EXPORTED int madvise(void *start, size_t bytes, int advice)
{
    return program_madvise(NEXT(madvise), start, bytes, advice);
}
