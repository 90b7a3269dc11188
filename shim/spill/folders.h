/* The folders that spill files may go to, in the order that they are tried. */
#ifndef SPILLWAY_SPILL_FOLDERS_H
#define SPILLWAY_SPILL_FOLDERS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define FOLDERS_NAMED_MOST 16
#define FOLDERS_DEFAULT_MOST 4
#define FOLDERS_MOST (FOLDERS_NAMED_MOST + FOLDERS_DEFAULT_MOST)

/* In the order that the default folders are preferred. */
enum folder_kind { FOLDER_LOCAL, FOLDER_COPY_ON_WRITE, FOLDER_NETWORK, FOLDER_MEMORY };

struct folder {
    char path[PATH_MAX];
    enum folder_kind kind;
    dev_t device;
    bool is_named;        /* by the user, and so used whatever its kind */
    const char *unusable; /* the reason, or NULL */
};

struct folders {
    size_t count;
    struct folder list[FOLDERS_MOST];
    const char *left_out; /* the end of `dirs` that the list had no room for */
};

/* `dirs` is the option. Folders that it names are used as given; empty means the defaults. */
void folders_find(const char *dirs, struct folders *folders);

/* Appends the default folders that lie on disks for which the list has no usable folder. */
void folders_add_defaults(struct folders *folders);

/* Whether space in this folder can be promised, as it must be before a file is mapped shared. */
bool folder_can_reserve(const char *path);

/* Why files can't be created in the folder now, or NULL. */
const char *folder_obstacle(const struct folder *folder);

/*
 * Why no pool may lie there, or NULL. A write to a pool that finds the disk full is a SIGBUS. The
 * swap needs no reservation, since it keeps each page until its write has succeeded.
 */
const char *folder_pool_obstacle(const struct folder *folder);

/* What a user should know before spilling there, or NULL. */
const char *folder_warning(const struct folder *folder);

/* Free to this user, now; 0 if it can't be read. */
uint64_t folder_free_bytes(const struct folder *folder);

#endif
