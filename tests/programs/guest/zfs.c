/*
 * Preloaded after Spillway: makes disks look as if they were on ZFS, where fallocate() only makes
 * a file longer.
 *
 *   ZFS_FREE_MIB=N    the free space that statfs() shows, however much is written
 *   ZFS_IS_HIDDEN=1   it lies under an overlay
 *   ZFS_IS_BTRFS=1    it has btrfs's number
 */
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { ZFS_MAGIC = 0x2fc12fc1, RECORD_BYTES = 128 * 1024, RECORDS_PER_MIB = 8 };

int statfs(const char *path, struct statfs *filesystem)
{
    const char *free_mib = getenv("ZFS_FREE_MIB");
    if (syscall(SYS_statfs, path, filesystem) != 0)
        return -1;
    if (filesystem->f_type == TMPFS_MAGIC)
        return 0;
    filesystem->f_type = getenv("ZFS_IS_HIDDEN") ? OVERLAYFS_SUPER_MAGIC : ZFS_MAGIC;
    if (getenv("ZFS_IS_BTRFS"))
        filesystem->f_type = BTRFS_SUPER_MAGIC;
    filesystem->f_bsize = RECORD_BYTES;
    filesystem->f_bavail = (free_mib ? strtoul(free_mib, NULL, 10) : 1024) * RECORDS_PER_MIB;
    return 0;
}

int fallocate(int fd, int mode, off_t offset, off_t bytes)
{
    struct stat status;
    if (mode != 0)
        return (int)syscall(SYS_fallocate, fd, mode, offset, bytes);
    if (fstat(fd, &status) != 0)
        return -1;
    return status.st_size < offset + bytes ? ftruncate(fd, offset + bytes) : 0;
}
