/* Finds libspillway.so, and puts it first in LD_PRELOAD. */
#ifndef SPILLWAY_CLI_PRELOAD_H
#define SPILLWAY_CLI_PRELOAD_H

#include "config/complaint.h"

#include <limits.h>
#include <stdbool.h>

/* Looks beside this command, in its prefix, then in LD_LIBRARY_PATH. */
bool preload_find_library(char path[PATH_MAX], struct complaint *complaint);

/*
 * A path that LD_PRELOAD can't hold is reached through a descriptor of this process, which must
 * then stay alive: `held_fd` is that descriptor, or -1. Explains a failure.
 */
bool preload_export(int *held_fd);

#endif
