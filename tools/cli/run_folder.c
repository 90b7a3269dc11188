#include "tools/cli/internal.h"

#include "shim/spill/spill.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#define RANDOM_PART "XXXXXX"
#define ATTEMPTS 8

static int open_folder(const char *path)
{
    return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/* A command that has come for the records does not remove those that it could not keep. */
static void clear_if_abandoned(const char *path, bool is_for_report)
{
    const int fd = open_folder(path);
    if (fd < 0)
        return;
    struct stat status;
    const bool is_abandoned =
        fstat(fd, &status) == 0 && status.st_uid == getuid() && flock(fd, LOCK_EX | LOCK_NB) == 0;
    const enum remains remains = is_abandoned ? remains_keep(path, is_for_report) : REMAINS_IN_USE;
    if (remains == REMAINS_NOT_KEPT && is_for_report)
        message("a killed job's records can't be kept, since neither XDG_STATE_HOME nor HOME "
                "names a folder of yours with room.\n  Fix: spillway report %s",
                SHOWN(path));
    if (remains == REMAINS_DEALT_WITH || (remains == REMAINS_NOT_KEPT && !is_for_report))
        folder_remove(path, fd);
    else
        close(fd);
}

/* The host is in the name because a folder's lock is not seen across a network. */
static struct text stem_of_names(void)
{
    struct utsname host = {.nodename = ""};
    uname(&host);
    struct text stem = {.length = 0};
    text_add(&stem, RUN_FOLDER_PREFIX "%s-", host.nodename);
    return stem;
}

static void clear_abandoned(const char *parent, bool is_for_report)
{
    const struct text stem = stem_of_names();
    DIR *entries = opendir(parent);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char path[PATH_MAX];
        if (strncmp(entry->d_name, stem.bytes, stem.length) == 0 &&
            strlen(entry->d_name) == stem.length + strlen(RANDOM_PART) &&
            snprintf(path, sizeof path, "%s/%s", parent, entry->d_name) < PATH_MAX)
            clear_if_abandoned(path, is_for_report);
    }
    closedir(entries);
}

/* Fails if another run removed the folder before we had locked it. */
static bool lock(struct run_folder *folder)
{
    folder->lock_fd = open_folder(folder->path);
    if (folder->lock_fd < 0)
        return false;
    /* Where locks don't work, no other run can take one either. */
    const bool taken = flock(folder->lock_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!taken && access(folder->path, F_OK) == 0)
        return true;
    close(folder->lock_fd);
    return false;
}

static bool create_in(const char *parent, struct run_folder *folder)
{
    const struct text stem = stem_of_names();
    clear_abandoned(parent, false);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (snprintf(folder->path, PATH_MAX, "%s/%s" RANDOM_PART, parent, stem.bytes) >= PATH_MAX ||
            !mkdtemp(folder->path))
            return false;
        if (lock(folder))
            return true;
    }
    return false;
}

/* The places in order, by a number that starts at 0. False when there are no more. */
static bool next_parent(size_t *number, char parent[PATH_MAX])
{
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    while (*number < sizeof parents / sizeof *parents) {
        const char *name = parents[(*number)++];
        if (name && realpath(name, parent) && folder_can_reserve(parent))
            return true;
    }
    return false;
}

bool run_folder_create(struct run_folder *folder)
{
    char parent[PATH_MAX];
    for (size_t number = 0; next_parent(&number, parent);) {
        if (create_in(parent, folder))
            return true;
    }
    folder->path[0] = '\0';
    return false;
}

void run_folders_collect(void)
{
    char parent[PATH_MAX];
    for (size_t number = 0; next_parent(&number, parent);) {
        clear_abandoned(parent, true);
        if (access(parent, W_OK | X_OK) == 0)
            return;
    }
}

void run_folder_remove(struct run_folder *folder)
{
    if (*folder->path)
        folder_remove(folder->path, folder->lock_fd);
    folder->path[0] = '\0';
}
