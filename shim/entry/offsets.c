/* The calls that give an address to /proc/PID/mem, through which one process can write to another.
 */

#include "shim/entry/exported.h"
#include "shim/entry/next.h"
#include "shim/swap/write_gate.h"

#include <unistd.h>

/*
 * Hardly any file is this long, so other calls pay nothing. All memory lies above it, but for the
 * data and the first heap of a program that is not position-independent.
 */
#define LEAST_ADDRESS (INT64_C(1) << 40)

static inline void note_offset(int fd, off64_t offset)
{
    if (offset >= LEAST_ADDRESS)
        write_gate_note_file(fd);
}

EXPORTED ssize_t pwrite(int fd, const void *from, size_t bytes, off_t offset)
{
    note_offset(fd, offset);
    return next.pwrite(fd, from, bytes, offset);
}

EXPORTED ssize_t pwrite64(int fd, const void *from, size_t bytes, off64_t offset)
{
    note_offset(fd, offset);
    return next.pwrite64(fd, from, bytes, offset);
}

EXPORTED off_t lseek(int fd, off_t offset, int origin)
{
    note_offset(fd, offset);
    return next.lseek(fd, offset, origin);
}

EXPORTED off64_t lseek64(int fd, off64_t offset, int origin)
{
    note_offset(fd, offset);
    return next.lseek64(fd, offset, origin);
}
