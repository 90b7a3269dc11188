/* The bandwidth of the disk under a folder, and the cost of a request to it. */
#ifndef SPILLWAY_CALIBRATE_DISK_H
#define SPILLWAY_CALIBRATE_DISK_H

#include "planner/blocking/profile.h"

/*
 * Writes an unlinked file past the page cache, for `seconds` or up to `most_bytes`, and reads it
 * back: whole, and then in small pieces. Returns 0 or an errno value.
 */
int disk_measure(const char *folder, uint64_t most_bytes, double seconds,
                 struct profile_disk *disk);

#endif
