/*
 * Preloaded after Spillway: the process sees its memory as it would under gVisor. RSS is one total,
 * there is no pagemap, and mincore() calls every page resident.
 */
#include "scenario.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    const mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return open64(strstr(path, "/pagemap") ? "" : path, flags, mode);
}

static bool is_statm(int fd)
{
    char link[64];
    char path[64] = "";
    snprintf(link, sizeof link, "/proc/thread-self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/statm");
}

ssize_t pread(int fd, void *into, size_t bytes, off_t offset)
{
    const ssize_t length = pread64(fd, into, bytes, offset);
    if (length <= 0 || !is_statm(fd))
        return length;
    char *field = into;
    const unsigned long size = strtoul(field, &field, 10);
    const unsigned long resident = strtoul(field, &field, 10);
    return snprintf(into, bytes, "%lu %lu 0 0 0 0 0\n", size, resident);
}

int mincore(void *start, size_t bytes, unsigned char *flags)
{
    (void)start;
    memset(flags, 1, (bytes + (size_t)getpagesize() - 1) / (size_t)getpagesize());
    return 0;
}
