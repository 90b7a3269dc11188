/* Writes a profile as JSON. Both functions explain a failure. */
#ifndef SPILLWAY_CALIBRATE_PROFILE_WRITER_H
#define SPILLWAY_CALIBRATE_PROFILE_WRITER_H

#include "planner/blocking/profile.h"

#include <stdbool.h>

/* To be asked before measuring, so that a bad path does not cost a minute. */
bool profile_can_write(const char *path);

/* Replaces the file in one step: a job that starts meanwhile reads the old one or the new. */
bool profile_write(const struct profile *profile, const char *path);

#endif
