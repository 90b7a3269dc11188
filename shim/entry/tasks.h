/* Calls that start a thread or a program. */
#ifndef SPILLWAY_ENTRY_TASKS_H
#define SPILLWAY_ENTRY_TASKS_H

#include <spawn.h>

typedef __typeof__(posix_spawn) spawn_call;

/* posix_spawn() or posix_spawnp(), with this function behind it. */
int spawn_with(spawn_call *call, pid_t *child, const char *path,
               const posix_spawn_file_actions_t *actions, const posix_spawnattr_t *attributes,
               char *const arguments[], char *const environment[]);

#endif
