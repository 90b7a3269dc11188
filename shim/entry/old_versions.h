/*
 * Our symbols stand for every version of glibc's, but a few old versions act differently. Before
 * glibc 2.15, posix_spawn() and posix_spawnp() ran /bin/sh after ENOEXEC. Before 2.34,
 * pthread_kill() failed for a thread that had ended.
 */
#ifndef SPILLWAY_ENTRY_OLD_VERSIONS_H
#define SPILLWAY_ENTRY_OLD_VERSIONS_H

#include "shim/loader/image.h"

/* Before glibc's symbols are redirected. */
void old_versions_find(void);

bool has_old_version(const char *name);

/* Our wrapper of the old version, if the reference asks for that. Otherwise NULL. */
void *old_version_for(const struct reference *reference);

#endif
