/*
 * The environment, reached through `environ` alone. Programs such as bash define their own
 * getenv() and setenv(), which must not be called before their main has run.
 */
#ifndef SPILLWAY_OS_VARIABLES_H
#define SPILLWAY_OS_VARIABLES_H

#include <stdbool.h>

/* Names that Spillway sets for its own later processes. They are not options. */

/* Marks the processes of one `spillway run`. */
#define VARIABLE_JOB "SPILLWAY_JOB"
/* That run's folder, for records that nobody asked to keep. */
#define VARIABLE_RUN_FOLDER "SPILLWAY_RUN_FOLDER"
/* The limit of that run's cgroup when it began. */
#define VARIABLE_CGROUP_LIMIT "SPILLWAY_CGROUP_LIMIT"
/* Where the INI file's relative paths start. */
#define VARIABLE_CONFIG_BASE "SPILLWAY_CONFIG_BASE"
/* A digest of the warnings already given. */
#define VARIABLE_WARNED "SPILLWAY_WARNED"

const char *variable_get(const char *name);

/* Not while other threads read the environment. Makes small allocations, and false means one
 * failed. */
bool variable_set(const char *name, const char *value);

#endif
