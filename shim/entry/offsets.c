/*
 * The calls that give an address to /proc/PID/mem. They reveal such a file even if we did not see
 * it opened (opens.c), as when a process without Spillway has handed it over.
 */
#include "shim/entry/internal.h"

#include "shim/swap/obstacles/obstacles.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Hardly any file is this long, and most addresses are higher. */
#define RARE_OFFSET (INT64_C(1) << 40)

static inline void note_offset(int fd, off64_t offset)
{
    if (offset >= RARE_OFFSET)
        (void)write_gate_note_file(fd);
}

void offsets_note_syscall(long number, long a, long b, long d)
{
    if (number == SYS_lseek)
        note_offset((int)a, b);
    else if (number == SYS_pwrite64 || number == SYS_pwritev || number == SYS_pwritev2)
        note_offset((int)a, d);
}

/* Each has its result, its parameters, its descriptor and its arguments. */
#define OFFSET_FUNCTIONS(X)                                                                        \
    X(off_t, lseek, (int fd, SEEK_PARAMETERS), fd, (fd, offset, origin))                           \
    X(off_t, lseek64, (int fd, SEEK_PARAMETERS), fd, (fd, offset, origin))                         \
    X(int, fseek, (FILE * file, SEEK_PARAMETERS), file->_fileno, (file, offset, origin))           \
    X(int, fseeko, (FILE * file, SEEK_PARAMETERS), file->_fileno, (file, offset, origin))          \
    X(int, fseeko64, (FILE * file, SEEK_PARAMETERS), file->_fileno, (file, offset, origin))        \
    X(ssize_t, pwrite, (WRITE_PARAMETERS), fd, (fd, from, bytes, offset))                          \
    X(ssize_t, pwrite64, (WRITE_PARAMETERS), fd, (fd, from, bytes, offset))                        \
    X(ssize_t, pwritev, (VECTOR_PARAMETERS), fd, (fd, ranges, count, offset))                      \
    X(ssize_t, pwritev64, (VECTOR_PARAMETERS), fd, (fd, ranges, count, offset))                    \
    X(ssize_t, pwritev2, (VECTOR_PARAMETERS, int flags), fd, (fd, ranges, count, offset, flags))   \
    X(ssize_t, pwritev64v2, (VECTOR_PARAMETERS, int flags), fd, (fd, ranges, count, offset, flags))
#define SEEK_PARAMETERS off_t offset, int origin
#define WRITE_PARAMETERS int fd, const void *from, size_t bytes, off_t offset
#define VECTOR_PARAMETERS int fd, const struct iovec *ranges, int count, off_t offset

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define DEFINE(result, name, parameters, descriptor, arguments)                                    \
    EXPORTED result name parameters                                                                \
    {                                                                                              \
        note_offset(descriptor, offset);                                                           \
        return NEXT(name) arguments;                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

OFFSET_FUNCTIONS(DEFINE)
