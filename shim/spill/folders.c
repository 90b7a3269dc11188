#include "shim/spill/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Filesystems that older headers lack, or that come from outside the kernel tree. */
#define CIFS_MAGIC 0xff534d42
#define SMB2_MAGIC 0xfe534d42
#define CEPH_MAGIC 0x00c36400
#define FUSE_MAGIC 0x65735546
#define ZFS_MAGIC 0x2fc12fc1
#define LUSTRE_MAGIC 0x0bd00bd0
#define GPFS_MAGIC 0x47504653
#define BEEGFS_MAGIC 0x19830326

/* An overlay reports the block size of the filesystem under it. ZFS's is the one above this. */
#define LARGEST_BLOCK_BYTES (64 * KIB)

enum folder_kind filesystem_kind(const struct statfs *filesystem)
{
    switch ((uint32_t)filesystem->f_type) {
    case OVERLAYFS_SUPER_MAGIC:
        return (uint64_t)filesystem->f_bsize > LARGEST_BLOCK_BYTES ? FOLDER_COPY_ON_WRITE
                                                                   : FOLDER_LOCAL;
    case TMPFS_MAGIC:
    case RAMFS_MAGIC:
    case HUGETLBFS_MAGIC:
        return FOLDER_MEMORY;
    case NFS_SUPER_MAGIC:
    case CIFS_MAGIC:
    case SMB2_MAGIC:
    case CEPH_MAGIC:
    case AFS_SUPER_MAGIC:
    case V9FS_MAGIC:
    case FUSE_MAGIC:
    case LUSTRE_MAGIC:
    case GPFS_MAGIC:
    case BEEGFS_MAGIC:
        return FOLDER_NETWORK;
    /* btrfs has fallocate(), but a write through a mapping asks for free space all the same. */
    case BTRFS_SUPER_MAGIC:
    case ZFS_MAGIC:
        return FOLDER_COPY_ON_WRITE;
    default:
        return FOLDER_LOCAL;
    }
}

bool folder_can_reserve(const char *path)
{
    struct statfs filesystem;
    return statfs(path, &filesystem) != 0 || filesystem_kind(&filesystem) != FOLDER_COPY_ON_WRITE;
}

const char *folder_obstacle(const struct folder *folder)
{
    return faccessat(AT_FDCWD, folder->path, W_OK | X_OK, AT_EACCESS) == 0 ? NULL
                                                                           : error_text(errno);
}

static void examine(struct folder *folder)
{
    struct stat status;
    struct statfs filesystem;
    if (stat(folder->path, &status) != 0 || statfs(folder->path, &filesystem) != 0) {
        folder->unusable = error_text(errno);
        return;
    }
    folder->device = status.st_dev;
    folder->kind = filesystem_kind(&filesystem);
    folder->unusable = S_ISDIR(status.st_mode) ? folder_obstacle(folder) : error_text(ENOTDIR);
}

static struct folder *append(struct folders *folders, const char *path, size_t length)
{
    struct folder *folder = &folders->list[folders->count++];
    folder->kind = FOLDER_LOCAL;
    folder->device = 0;
    folder->is_named = false;
    folder->unusable = NULL;
    (void)snprintf(folder->path, sizeof folder->path, "%.*s", (int)length, path);
    examine(folder);
    return folder;
}

static bool has_path(const struct folders *folders, const char *path)
{
    for (size_t i = 0; i < folders->count; i++)
        if (strcmp(folders->list[i].path, path) == 0)
            return true;
    return false;
}

static bool has_disk(const struct folders *folders, size_t count, dev_t device)
{
    for (size_t i = 0; i < count; i++)
        if (!folders->list[i].unusable && folders->list[i].device == device)
            return true;
    return false;
}

/* Adds the default folder if it is of this kind, and on a disk that the list lacks. */
static void offer_default(struct folders *folders, const char *path, enum folder_kind kind)
{
    if (!path || *path != '/') /* a relative one would move with the program */
        return;
    if (folders->count == FOLDERS_MOST || has_path(folders, path))
        return;
    struct folder *folder = append(folders, path, strlen(path));
    if (folder->kind != kind || has_disk(folders, folders->count - 1, folder->device))
        folders->count--;
    else if (kind == FOLDER_MEMORY)
        folder->unusable = "it is memory, not a disk";
}

void folders_add_defaults(struct folders *folders)
{
    char here[PATH_MAX];
    const char *const defaults[FOLDERS_DEFAULT_MOST] = {secure_getenv("TMPDIR"), "/var/tmp", "/tmp",
                                                        getcwd(here, sizeof here)};
    for (int kind = FOLDER_LOCAL; kind <= FOLDER_MEMORY; kind++)
        for (size_t i = 0; i < FOLDERS_DEFAULT_MOST; i++)
            offer_default(folders, defaults[i], (enum folder_kind)kind);
}

void folders_find(const char *dirs, struct folders *folders)
{
    folders->count = 0;
    if (!*dirs)
        folders_add_defaults(folders);
    while (*dirs && folders->count < FOLDERS_NAMED_MOST) {
        const size_t length = strcspn(dirs, ":");
        if (length > 0)
            append(folders, dirs, length)->is_named = true;
        dirs += length + (dirs[length] == ':');
    }
    folders->left_out = dirs + strspn(dirs, ":");
}

const char *folder_pool_obstacle(const struct folder *folder)
{
    return folder->kind == FOLDER_COPY_ON_WRITE && !folder->is_named
               ? "its filesystem can't reserve space, so only swapped memory goes there"
               : NULL;
}

const char *folder_warning(const struct folder *folder)
{
    switch (folder->kind) {
    case FOLDER_COPY_ON_WRITE:
        return folder->is_named
                   ? "its filesystem can't reserve space, so the job fails if the disk fills"
                   : folder_pool_obstacle(folder);
    case FOLDER_NETWORK:
        return "it is on a network filesystem, which is slow for this";
    case FOLDER_MEMORY:
        return "it is memory, not a disk, so spilling there frees none";
    default:
        return NULL;
    }
}

uint64_t folder_free_bytes(const struct folder *folder)
{
    struct statfs filesystem;
    if (statfs(folder->path, &filesystem) != 0)
        return 0;
    return mul_u64(filesystem.f_bavail, (uint64_t)filesystem.f_bsize);
}
