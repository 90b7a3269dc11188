/* The program's advice about memory that it takes for its heap. */
#include "planner/bytes.h"
#include "shim/entry/exported.h"
#include "shim/memory/allocate.h"
#include "shim/memory/hold.h"
#include "shim/system/pages.h"
#include "shim/system/visit.h"

/* False if the advice means the same for a file mapping, and so is the kernel's to take. */
static bool take_advice(char *start, size_t bytes, int advice)
{
    switch (advice) {
    case MADV_DONTNEED: /* heap memory reads as zeroes afterwards */
        copy_within_budget(start, NULL, round_up(bytes, page_bytes()));
        return true;
    case MADV_FREE:
    case MADV_COLD:
    case MADV_PAGEOUT:
        advise_range(start, bytes, HINT_UNCACHED);
        return true;
    case MADV_WILLNEED:
        advise_range(start, bytes, HINT_CACHED);
        return true;
    case MADV_NORMAL: /* read-around is ours to choose */
    case MADV_SEQUENTIAL:
    case MADV_RANDOM:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
        return true;
    default:
        return false;
    }
}

EXPORTED int madvise(void *start, size_t bytes, int advice)
{
    if (!is_spilled(start, bytes) || (uintptr_t)start % page_bytes() != 0)
        return pages_advise(start, bytes, advice);
    const struct visit visit = visit_begin();
    const bool taken = take_advice(start, bytes, advice);
    visit_end(visit);
    return taken ? 0 : pages_advise(start, bytes, advice);
}
