/* posix_spawn() and posix_spawnp() from before glibc 2.15, which run /bin/sh after ENOEXEC. */
#ifndef SPILLWAY_ENTRY_TASKS_H
#define SPILLWAY_ENTRY_TASKS_H

#include "shim/loader/image.h"

/* Before glibc's symbols are redirected. */
void find_old_spawns(void);

bool is_spawn(const char *name);

/* Our wrapper of the old version, if the reference asks for that. Otherwise NULL. */
void *old_spawn_for(const struct reference *reference);

#endif
