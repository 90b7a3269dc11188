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

/* A process that outlives the run may add a file at any moment. */
static void remove_with_files(const char *path, int fd)
{
    DIR *entries = fdopendir(fd);
    if (!entries) {
        close(fd);
        return;
    }
    for (int attempt = 0; attempt < ATTEMPTS && rmdir(path) != 0; attempt++) {
        rewinddir(entries);
        for (const struct dirent *entry; (entry = readdir(entries));)
            unlinkat(fd, entry->d_name, 0);
    }
    closedir(entries);
}

static void remove_if_abandoned(const char *path)
{
    const int fd = open_folder(path);
    if (fd < 0)
        return;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_uid == getuid() && flock(fd, LOCK_EX | LOCK_NB) == 0)
        remove_with_files(path, fd);
    else
        close(fd);
}

static void remove_abandoned(const char *parent, const char *stem)
{
    DIR *entries = opendir(parent);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        char path[PATH_MAX];
        if (strncmp(entry->d_name, stem, strlen(stem)) == 0 &&
            strlen(entry->d_name) == strlen(stem) + strlen(RANDOM_PART) &&
            snprintf(path, sizeof path, "%s/%s", parent, entry->d_name) < PATH_MAX)
            remove_if_abandoned(path);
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
    /* The host is in the name because a folder's lock is not seen across a network. */
    struct utsname host = {.nodename = ""};
    uname(&host);
    char stem[sizeof host.nodename + 16];
    snprintf(stem, sizeof stem, "spillway-run-%s-", host.nodename);
    remove_abandoned(parent, stem);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (snprintf(folder->path, PATH_MAX, "%s/%s" RANDOM_PART, parent, stem) >= PATH_MAX ||
            !mkdtemp(folder->path))
            return false;
        if (lock(folder))
            return true;
    }
    return false;
}

bool run_folder_create(struct run_folder *folder)
{
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < sizeof parents / sizeof *parents; i++) {
        char parent[PATH_MAX];
        if (parents[i] && realpath(parents[i], parent) && folder_can_reserve(parent) &&
            create_in(parent, folder))
            return true;
    }
    folder->path[0] = '\0';
    return false;
}

void run_folder_remove(struct run_folder *folder)
{
    if (*folder->path)
        remove_with_files(folder->path, folder->lock_fd);
    folder->path[0] = '\0';
}
