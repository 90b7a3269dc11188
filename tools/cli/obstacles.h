/* What would keep Spillway from helping a program here. */
#ifndef SPILLWAY_CLI_OBSTACLES_H
#define SPILLWAY_CLI_OBSTACLES_H

#include "config/complaint.h"
#include "shim/os/proc/snapshot.h"
#include "tools/cli/binary.h"

/* Each has a cause, and a fix on its second line. */
struct obstacles {
    struct complaint found[16];
    unsigned count;
};

/* An empty complaint, counted as found. Past the last place, that one is used again. */
struct complaint *obstacles_add(struct obstacles *obstacles);

/* Adds to those found. `binary` is NULL when there is no program to look at. */
void obstacles_find(const struct binary *binary, const struct snapshot *snapshot,
                    struct obstacles *obstacles);

#endif
