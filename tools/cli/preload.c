#include "tools/cli/internal.h"

#include "shim/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD_SEPARATORS " :"

static bool holds_library(const char *folder, size_t length, const char *below, char path[PATH_MAX])
{
    char candidate[PATH_MAX];
    return snprintf(candidate, sizeof candidate, "%.*s/%s/" LIBRARY_NAME, (int)length, folder,
                    below) < PATH_MAX &&
           realpath(candidate, path) && access(path, R_OK) == 0;
}

bool preload_find_library(char path[PATH_MAX], struct complaint *complaint)
{
    /* `make install` leaves a link in lib/spillway when the library is in no other of these. */
    static const char *const places[] = {".", "../lib/spillway", "../lib", "../lib64"};
    char folder[PATH_MAX] = "";
    if (realpath("/proc/self/exe", folder)) {
        *strrchr(folder, '/') = '\0';
        for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
            if (holds_library(folder, strlen(folder), places[i], path))
                return true;
        }
    }
    for (const char *list = getenv("LD_LIBRARY_PATH"); list && *list; list += strspn(list, ":")) {
        const size_t length = strcspn(list, ":");
        if (length > 0 && holds_library(list, length, ".", path))
            return true;
        list += length;
    }
    return complain(
        complaint,
        "can't find " LIBRARY_NAME " in %s, in the lib folder beside it, or in "
        "LD_LIBRARY_PATH.\n"
        "  Fix: run make or make install, or add the library's folder to LD_LIBRARY_PATH.",
        SHOWN(folder));
}

/* Another copy of the library in one process would count every allocation twice. */
static bool is_a_spillway(const char *entry)
{
    char resolved[PATH_MAX];
    return strcmp(basename(entry), LIBRARY_NAME) == 0 ||
           (realpath(entry, resolved) && strcmp(basename(resolved), LIBRARY_NAME) == 0);
}

static bool put_first(const char *library)
{
    const char *inherited = getenv("LD_PRELOAD");
    char *others = strdup(inherited ? inherited : "");
    char *list = others ? malloc(strlen(library) + strlen(others) + 2) : NULL;
    if (list) {
        char *end = stpcpy(list, library);
        char *rest = others;
        for (const char *entry; (entry = strsep(&rest, PRELOAD_SEPARATORS));) {
            if (*entry && !is_a_spillway(entry))
                end = stpcpy(stpcpy(end, ":"), entry);
        }
    }
    const bool ok = list && setenv("LD_PRELOAD", list, 1) == 0;
    if (!ok)
        message("can't set LD_PRELOAD: %s.", error_text(errno));
    free(list);
    free(others);
    return ok;
}

bool preload_export(int *held_fd)
{
    char path[PATH_MAX];
    *held_fd = -1;
    struct complaint complaint = {""};
    if (!preload_find_library(path, &complaint)) {
        message("%s", complaint.text);
        return false;
    }
    /* The loader splits the list at these, expands $ORIGIN and the like, and has no escape. */
    if (!strpbrk(path, PRELOAD_SEPARATORS "$"))
        return put_first(path);
    *held_fd = open(path, O_RDONLY | O_CLOEXEC);
    char alias[64];
    snprintf(alias, sizeof alias, "/proc/%d/fd/%d", (int)getpid(), *held_fd);
    if (access(alias, R_OK) == 0)
        return put_first(alias);
    message("LD_PRELOAD can't hold the path %s, and /proc gives no other way to it.\n"
            "  Fix: install Spillway in a folder with no space, colon or $ in its path.",
            SHOWN(path));
    return false;
}
