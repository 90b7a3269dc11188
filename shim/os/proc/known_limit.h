/*
 * A cgroup's limit takes seven files or more to find, which is a third of the life of a small tool.
 * So `spillway run` hands down what it has found. That only decides whether a process starts to
 * watch its memory at once: every reading of the budget goes to the files.
 */
#ifndef SPILLWAY_OS_KNOWN_LIMIT_H
#define SPILLWAY_OS_KNOWN_LIMIT_H

#include "shim/os/proc/snapshot.h"

void known_limit_export(const struct snapshot *snapshot);

/* The limit that was handed down, if this process is still in that cgroup. Otherwise it is read. */
uint64_t known_limit_of_cgroup(void);

#endif
