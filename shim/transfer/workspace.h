/* Anonymous memory for a call's blocks and panels, paid for by its lease. */
#ifndef SPILLWAY_TRANSFER_WORKSPACE_H
#define SPILLWAY_TRANSFER_WORKSPACE_H

#include <stdbool.h>
#include <stddef.h>

/* All zeroes is an empty workspace. */
struct workspace {
    char *start; /* a multiple of the page size */
    size_t bytes;
};

/* Makes it resident at this size, without keeping its contents. If it can't, it is left empty. */
bool workspace_resize(struct workspace *workspace, size_t bytes);
void workspace_release(struct workspace *workspace);

#endif
