/* The calls that give an address to /proc/PID/mem, through which one process can write to another.
 */

#include "shim/entry/exported.h"
#include "shim/entry/next.h"
#include "shim/swap/write_gate.h"

#include <stdio.h>
#include <sys/uio.h>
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
    return NEXT(pwrite)(fd, from, bytes, offset);
}

EXPORTED ssize_t pwrite64(int fd, const void *from, size_t bytes, off64_t offset)
{
    note_offset(fd, offset);
    return NEXT(pwrite64)(fd, from, bytes, offset);
}

EXPORTED off_t lseek(int fd, off_t offset, int origin)
{
    note_offset(fd, offset);
    return NEXT(lseek)(fd, offset, origin);
}

EXPORTED off64_t lseek64(int fd, off64_t offset, int origin)
{
    note_offset(fd, offset);
    return NEXT(lseek64)(fd, offset, origin);
}

#define LATE_FUNCTIONS(X)                                                                          \
    X(int, fseek, SEEK_PARAMETERS, fileno(file), (file, offset, origin))                           \
    X(int, fseeko, SEEK_PARAMETERS, fileno(file), (file, offset, origin))                          \
    X(int, fseeko64, SEEK_PARAMETERS, fileno(file), (file, offset, origin))                        \
    X(ssize_t, pwritev, (VECTOR_PARAMETERS), fd, (fd, ranges, count, offset))                      \
    X(ssize_t, pwritev64, (VECTOR_PARAMETERS), fd, (fd, ranges, count, offset))                    \
    X(ssize_t, pwritev2, (VECTOR_PARAMETERS, int flags), fd, (fd, ranges, count, offset, flags))   \
    X(ssize_t, pwritev64v2, (VECTOR_PARAMETERS, int flags), fd, (fd, ranges, count, offset, flags))
#define SEEK_PARAMETERS (FILE * file, off_t offset, int origin)
#define VECTOR_PARAMETERS int fd, const struct iovec *ranges, int count, off_t offset

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define DEFINE(result, name, parameters, descriptor, arguments)                                    \
    EXPORTED result name parameters                                                                \
    {                                                                                              \
        if (offset >= LEAST_ADDRESS)                                                               \
            write_gate_note_file(descriptor);                                                      \
        return NEXT(name) arguments;                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

LATE_FUNCTIONS(DEFINE)
