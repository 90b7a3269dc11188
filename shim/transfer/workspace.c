#include "shim/transfer/workspace.h"

#include "shim/budget/budget.h"
#include "shim/os/pages.h"
#include "shim/swap/requests.h"

static void shrink(struct workspace *workspace, size_t bytes)
{
    const size_t cut_bytes = workspace->bytes - bytes;
    if (cut_bytes == 0)
        return;
    munmap(workspace->start + bytes, cut_bytes);
    budget_workspace_changed(-(int64_t)cut_bytes);
    workspace->bytes = bytes;
}

void workspace_release(struct workspace *workspace)
{
    shrink(workspace, 0);
    workspace->start = NULL;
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
    /* `ulimit -d` does not count shared mappings. */
    if (!start)
        start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    pages_advise(start, bytes, MADV_DONTFORK);
    pages_advise(start, bytes, MADV_WIPEONFORK); /* which keeps it from being swapped */
    pages_advise(start, bytes, MADV_HUGEPAGE);
    *workspace = (struct workspace){start, bytes};
    budget_workspace_changed((int64_t)bytes);
    swap_make_room(start, bytes);
    if (pages_advise(start, bytes, ADVICE_POPULATE_WRITE) != 0)
        for (size_t at = 0; at < bytes; at += page_bytes())
            ((volatile char *)start)[at] = 0;
    return true;
}
