/* A private temporary folder for files alone, which does not outlast its process for long. */
#ifndef SPILLWAY_CLI_RUN_FOLDER_H
#define SPILLWAY_CLI_RUN_FOLDER_H

#include <limits.h>
#include <stdbool.h>

struct run_folder {
    char path[PATH_MAX]; /* absolute; empty if there is none */
    int lock_fd;         /* locked while the folder is in use */
};

/* In $TMPDIR, /tmp or /var/tmp. It first removes any that a killed run of this user left there. */
bool run_folder_create(struct run_folder *folder);
void run_folder_remove(struct run_folder *folder);

#endif
