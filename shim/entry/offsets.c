/*
 * The calls that give an address to /proc/PID/mem, through which one process can write to another,
 * and those after which a descriptor may come to be such a file's.
 */
#include "shim/entry/offsets.h"

#include "shim/entry/exported.h"
#include "shim/entry/kernel_calls.h"
#include "shim/entry/next.h"
#include "shim/os/newer_linux.h"
#include "shim/os/raw.h"
#include "shim/swap/write_gate.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/*
 * Hardly any file is this long, so we ask about the descriptor at every such offset. Lower ones may
 * be addresses too, as in Java or a program that is not position-independent. For those we ask
 * once, until the descriptor is closed.
 */
#define RARE_OFFSET (INT64_C(1) << 40)

enum { REMEMBERED_DESCRIPTORS = 65536 };

static _Alignas(4096) atomic_bool is_ordinary[REMEMBERED_DESCRIPTORS];
static atomic_bool any_is_ordinary; /* most processes then never touch that table */

/* We would not see pclose() close a pipe, or closedir() a folder. */
static bool closing_is_seen(int fd)
{
    struct stat file = {0};
    return RAW(SYS_fstat, fd, &file) == 0 && !S_ISFIFO(file.st_mode) && !S_ISDIR(file.st_mode);
}

static inline void note_offset(int fd, off64_t offset)
{
    const bool has_entry = (unsigned)fd < REMEMBERED_DESCRIPTORS;
    if (offset < WRITE_GATE_LEAST_ADDRESS || (offset < RARE_OFFSET && has_entry && is_ordinary[fd]))
        return;
    if (write_gate_note_file(fd) && has_entry && !is_ordinary[fd] && closing_is_seen(fd))
        is_ordinary[fd] = any_is_ordinary = true;
}

static inline void note_closing(int fd)
{
    if (any_is_ordinary && (unsigned)fd < REMEMBERED_DESCRIPTORS)
        is_ordinary[fd] = false;
}

/* It reads first, so that unused pages of the table stay out of memory. */
static void note_closing_range(unsigned first, unsigned last)
{
    for (unsigned fd = first; any_is_ordinary && fd <= last && fd < REMEMBERED_DESCRIPTORS; fd++)
        if (is_ordinary[fd])
            is_ordinary[fd] = false;
}

void offsets_note_syscall(long number, long a, long b, long d)
{
    switch (number) {
    case SYS_close:
        note_closing((int)a);
        break;
    case SYSCALL_CLOSE_RANGE:
        note_closing_range((unsigned)a, (unsigned)b);
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        note_closing((int)b);
        break;
    case SYS_lseek:
        note_offset((int)a, b);
        break;
    case SYS_pwrite64:
    case SYS_pwritev:
    case SYS_pwritev2:
        note_offset((int)a, d);
        break;
    default:
        break;
    }
}

/* glibc has had these two only since 2.34, and a library may bring its own. */
EXPORTED int exported_close_range(unsigned first, unsigned last, int flags) __asm__("close_range");
EXPORTED void exported_closefrom(int first) __asm__("closefrom");

int exported_close_range(unsigned first, unsigned last, int flags)
{
    __typeof__(exported_close_range) *const next = NEXT_AS(exported_close_range, close_range);
    note_closing_range(first, last);
    return next ? next(first, last, flags)
                : (int)next_syscall(SYSCALL_CLOSE_RANGE, first, last, flags, 0, 0, 0);
}

void exported_closefrom(int first)
{
    __typeof__(exported_closefrom) *const next = NEXT_AS(exported_closefrom, closefrom);
    const unsigned lowest = first < 0 ? 0 : (unsigned)first;
    note_closing_range(lowest, UINT_MAX);
    if (next)
        next(first);
    else if (next_syscall(SYSCALL_CLOSE_RANGE, lowest, UINT_MAX, 0, 0, 0, 0) != 0)
        for (long fd = lowest, end = sysconf(_SC_OPEN_MAX); fd < end; fd++)
            NEXT(close)((int)fd);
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
    X(int, close, (int fd), note_closing(fd), (fd))                                                \
    X(int, fclose, (FILE * file), note_closing(file->_fileno), (file))                             \
    X(FILE *, freopen, REOPEN_PARAMETERS, note_closing(file->_fileno), (path, mode, file))         \
    X(FILE *, freopen64, REOPEN_PARAMETERS, note_closing(file->_fileno), (path, mode, file))       \
    X(int, dup2, (int from, int fd), note_closing(fd), (from, fd))                                 \
    X(int, dup3, (int from, int fd, int flags), note_closing(fd), (from, fd, flags))               \
    X(int, fseek, SEEK_PARAMETERS, NOTE_SEEK, (file, offset, origin))                              \
    X(int, fseeko, SEEK_PARAMETERS, NOTE_SEEK, (file, offset, origin))                             \
    X(int, fseeko64, SEEK_PARAMETERS, NOTE_SEEK, (file, offset, origin))                           \
    X(ssize_t, pwritev, (VECTOR_PARAMETERS), NOTE_WRITE, (fd, ranges, count, offset))              \
    X(ssize_t, pwritev64, (VECTOR_PARAMETERS), NOTE_WRITE, (fd, ranges, count, offset))            \
    X(ssize_t, pwritev2, (VECTOR_PARAMETERS, int flags), NOTE_WRITE,                               \
      (fd, ranges, count, offset, flags))                                                          \
    X(ssize_t, pwritev64v2, (VECTOR_PARAMETERS, int flags), NOTE_WRITE,                            \
      (fd, ranges, count, offset, flags))
#define NOTE_SEEK note_offset(file->_fileno, offset)
#define NOTE_WRITE note_offset(fd, offset)
#define REOPEN_PARAMETERS (const char *path, const char *mode, FILE *file)
#define SEEK_PARAMETERS (FILE * file, off_t offset, int origin)
#define VECTOR_PARAMETERS int fd, const struct iovec *ranges, int count, off_t offset

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists
#define DEFINE(result, name, parameters, note, arguments)                                          \
    EXPORTED result name parameters                                                                \
    {                                                                                              \
        note;                                                                                      \
        return NEXT(name) arguments;                                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

LATE_FUNCTIONS(DEFINE)
