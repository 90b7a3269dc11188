/*
 * Preloaded after Spillway: makes the spill files look as if they were on another filesystem.
 *
 *   FILESYSTEM=MAGIC          what fstatfs() says
 *   FAILED_WRITE=FILE,ERRNO   a write to that spill file (1 is the first) has failed, and
 *                             sync_file_range() says so once, as the kernel would
 *   FAILS_ONCE_THERE_IS=PATH  but not before this file exists
 *   SHOWS_MSYNC=1             print "msync BYTES" at each call of msync()
 *
 * As on a real overlayfs, sync_file_range() does nothing there, and only msync() gives the error.
 *
 * At exit it prints "direct READS WRITES", for the calls of pread() and pwrite() that bypassed the
 * page cache. It prints "dropped" if the file's pages are dropped just after its error was given.
 */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static atomic_long direct_reads, direct_writes;
static long files;
static atomic_bool is_overlay;
static _Atomic ino_t failing_inode;
static atomic_int pending_error;
static _Thread_local bool was_just_told;

static ino_t inode_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_ino : 0;
}

/* Spillway asks this once of each new spill file. */
int fstatfs(int fd, struct statfs *filesystem)
{
    const int result = REAL(fstatfs)(fd, filesystem);
    const char *magic = getenv("FILESYSTEM");
    char *failure = getenv("FAILED_WRITE");
    if (magic)
        filesystem->f_type = strtol(magic, NULL, 0);
    is_overlay = filesystem->f_type == OVERLAYFS_SUPER_MAGIC;
    if (failure && strtol(failure, &failure, 10) == ++files) {
        failing_inode = inode_of(fd);
        pending_error = (int)strtol(failure + 1, NULL, 10);
    }
    return result;
}

int sync_file_range(int fd, off64_t offset, off64_t bytes, unsigned flags)
{
    if (is_overlay)
        return 0;
    const bool waits = flags & (SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WAIT_AFTER);
    const char *trigger = getenv("FAILS_ONCE_THERE_IS");
    const bool is_due =
        waits && inode_of(fd) == failing_inode && (!trigger || access(trigger, F_OK) == 0);
    const int error = is_due ? atomic_exchange(&pending_error, 0) : 0;
    was_just_told = error != 0;
    if (!error)
        return REAL(sync_file_range)(fd, offset, bytes, flags);
    errno = error;
    return -1;
}

int msync(void *start, size_t bytes, int flags)
{
    const int error = atomic_exchange(&pending_error, 0);
    if (getenv("SHOWS_MSYNC"))
        dprintf(STDERR_FILENO, "msync %zu\n", bytes);
    if (!error)
        return REAL(msync)(start, bytes, flags);
    errno = error;
    return -1;
}

int posix_fadvise(int fd, off_t offset, off_t bytes, int advice)
{
    if (was_just_told && advice == POSIX_FADV_DONTNEED && inode_of(fd) == failing_inode)
        dprintf(STDOUT_FILENO, "dropped\n");
    return REAL(posix_fadvise)(fd, offset, bytes, advice);
}

static bool is_direct(int fd)
{
    const int flags = fcntl(fd, F_GETFL);
    return flags >= 0 && (flags & O_DIRECT);
}

ssize_t pread(int fd, void *into, size_t bytes, off_t offset)
{
    direct_reads += is_direct(fd);
    return pread64(fd, into, bytes, offset);
}

ssize_t pwrite(int fd, const void *from, size_t bytes, off_t offset)
{
    direct_writes += is_direct(fd);
    return pwrite64(fd, from, bytes, offset);
}

__attribute__((destructor)) static void report(void)
{
    dprintf(STDERR_FILENO, "direct %ld %ld\n", (long)direct_reads, (long)direct_writes);
}
