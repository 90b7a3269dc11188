/* Anonymous memory for a call's blocks and panels, paid for by its lease. */
#ifndef SPILLWAY_TRANSFER_WORKSPACE_H
#define SPILLWAY_TRANSFER_WORKSPACE_H

#include <stdbool.h>
#include <stddef.h>

/* All zeroes is an empty workspace. */
struct workspace {
    char *start; /* a multiple of the page size */
    size_t bytes;
    size_t untouched_bytes; /* of a sparse one; the budget counts the rest */
    bool is_shared;         /* since `ulimit -d` does not count shared mappings */
    char *childs_copy;      /* of a shared one, during a fork */
};

/* Makes it resident at this size, without keeping its contents. If it can't, it is left empty. */
bool workspace_resize(struct workspace *workspace, size_t bytes);
void workspace_release(struct workspace *workspace);

/* For an empty workspace that will be touched only in part. The budget hears of each such part. */
bool workspace_map_sparse(struct workspace *workspace, size_t bytes);
void workspace_note_touch(struct workspace *workspace, size_t bytes);

/* Gives back its memory, but never its addresses, to which some thread may yet write. */
void workspace_forsake(struct workspace *workspace);

/* A child gets no workspace but that for which these are called. No transfer may be in flight. */
void workspace_before_fork(struct workspace *workspace);
void workspace_after_fork(struct workspace *workspace, bool in_child);

#endif
