#include "shim/transfer/transfer.h"

#include "shim/budget/budget.h"
#include "shim/swap/swap.h"

#include <sys/resource.h>

static int64_t counted_bytes(const struct workspace *workspace)
{
    return (int64_t)(workspace->bytes - workspace->untouched_bytes);
}

static char *map_shared(size_t bytes, int flags)
{
    char *start =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | flags, -1, 0);
    // cppcheck-suppress memleak ; MAP_FAILED is no memory
    return start == MAP_FAILED ? NULL : start;
}

static void keep_to_ourselves(char *start, size_t bytes)
{
    /* This keeps it from being swapped, and brings back what was swapped during a fork. */
    pages_advise(start, bytes, MADV_WIPEONFORK);
    pages_advise(start, bytes, MADV_DONTFORK);
}

static void shrink(struct workspace *workspace, size_t bytes)
{
    const size_t excess_bytes = workspace->bytes - bytes;
    CHECK(workspace->untouched_bytes == 0);
    if (excess_bytes == 0)
        return;
    munmap(workspace->start + bytes, excess_bytes);
    budget_workspace_changed(-(int64_t)excess_bytes);
    workspace->bytes = bytes;
}

static void forget(struct workspace *workspace)
{
    budget_workspace_changed(-counted_bytes(workspace));
    *workspace = (struct workspace){0};
}

void workspace_release(struct workspace *workspace)
{
    if (workspace->bytes == 0)
        return;
    munmap(workspace->start, workspace->bytes);
    forget(workspace);
}

void workspace_forsake(struct workspace *workspace)
{
    if (workspace->bytes == 0)
        return;
    pages_advise(workspace->start, workspace->bytes,
                 workspace->is_shared ? MADV_REMOVE : MADV_DONTNEED);
    forget(workspace);
}

bool workspace_resize(struct workspace *workspace, size_t bytes)
{
    bytes = round_up(bytes, page_bytes());
    if (bytes <= workspace->bytes) {
        shrink(workspace, bytes);
        return true;
    }
    workspace_release(workspace);
    char *start = pages_map(bytes);
    const bool is_shared = !start;
    if (is_shared)
        start = map_shared(bytes, 0);
    if (!start)
        return false;
    keep_to_ourselves(start, bytes);
    pages_advise(start, bytes, MADV_HUGEPAGE);
    *workspace = (struct workspace){start, bytes, .is_shared = is_shared};
    budget_workspace_changed((int64_t)bytes);
    swap_make_room(start, bytes);
    if (pages_advise(start, bytes, ADVICE_POPULATE_WRITE) != 0)
        for (size_t at = 0; at < bytes; at += page_bytes())
            ((volatile char *)start)[at] = 0;
    return true;
}

/* `ulimit -d` would count the untouched part of a private mapping, which the BLAS may need. */
bool workspace_map_sparse(struct workspace *workspace, size_t bytes)
{
    CHECK(workspace->bytes == 0);
    struct rlimit data = {RLIM_INFINITY, RLIM_INFINITY};
    (void)getrlimit(RLIMIT_DATA, &data);
    const bool is_shared = data.rlim_cur != RLIM_INFINITY;
    char *start = is_shared ? map_shared(bytes, MAP_NORESERVE) : pages_map(bytes);
    if (!start)
        return false;
    keep_to_ourselves(start, bytes);
    pages_advise(start, bytes, MADV_NOHUGEPAGE);
    *workspace = (struct workspace){start, bytes, .untouched_bytes = bytes, .is_shared = is_shared};
    return true;
}

void workspace_note_touch(struct workspace *workspace, size_t bytes)
{
    CHECK(bytes <= workspace->untouched_bytes);
    workspace->untouched_bytes -= bytes;
    budget_workspace_changed((int64_t)bytes);
}

void workspace_before_fork(struct workspace *workspace)
{
    if (workspace->bytes == 0)
        return;
    if (workspace->is_shared)
        workspace->childs_copy = map_shared(workspace->bytes, MAP_NORESERVE);
    if (workspace->childs_copy)
        memcpy(workspace->childs_copy, workspace->start, workspace->bytes);
    /* A shared one only keeps the place for its copy. With no copy, the child must not have it. */
    if (!workspace->is_shared || workspace->childs_copy) {
        pages_advise(workspace->start, workspace->bytes, MADV_KEEPONFORK);
        pages_advise(workspace->start, workspace->bytes, MADV_DOFORK);
    }
}

void workspace_after_fork(struct workspace *workspace, bool in_child)
{
    const size_t bytes = workspace->bytes;
    if (bytes == 0)
        return;
    if (in_child && workspace->childs_copy)
        RAW(SYS_mremap, workspace->childs_copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
            workspace->start);
    else
        pages_unmap(workspace->childs_copy, bytes);
    workspace->childs_copy = NULL;
    keep_to_ourselves(workspace->start, bytes);
    if (in_child)
        budget_workspace_changed(counted_bytes(workspace));
}
