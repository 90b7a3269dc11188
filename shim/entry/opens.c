/* The calls that can open /proc/PID/mem, through which one process writes to another. */
#include "shim/entry/internal.h"

#include "shim/swap/obstacles/obstacles.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* The words of a call are passed on whether or not the caller gave them all. */
typedef int open_call(long a, long b, long c, long d);

static bool may_be_memory(long flags)
{
    const bool is_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    return (flags & O_ACCMODE) != O_RDONLY && !is_new;
}

/*
 * If the file's thread has ended in this instant, we can't tell whose memory it is. The call is
 * then made again, and fails as it would have a moment later.
 */
static bool is_too_late(long fd, long flags)
{
    if (fd < 0 || !may_be_memory(flags) || write_gate_note_file((int)fd))
        return false;
    RAW(SYS_close, fd);
    return true;
}

/* Each has the argument that holds its flags. Those with a 2 are for _FORTIFY_SOURCE. */
#define OPENING_FUNCTIONS(X)                                                                       \
    X(open, b)                                                                                     \
    X(open64, b)                                                                                   \
    X(__open_2, b)                                                                                 \
    X(__open64_2, b)                                                                               \
    X(openat, c)                                                                                   \
    X(openat64, c)                                                                                 \
    X(__openat_2, c)                                                                               \
    X(__openat64_2, c)                                                                             \
    X(creat, O_WRONLY)                                                                             \
    X(creat64, O_WRONLY)

#define DEFINE_OPENING(name, flags)                                                                \
    EXPORTED open_call exported_##name __asm__(#name);                                             \
    int exported_##name(long a, long b, long c, long d)                                            \
    {                                                                                              \
        open_call *const next = NEXT_AS(open_call, name);                                          \
        const int fd = next(a, b, c, d);                                                           \
        return !is_our_code(CALLER) && is_too_late(fd, flags) ? next(a, b, c, d) : fd;             \
    }

OPENING_FUNCTIONS(DEFINE_OPENING)

bool is_opening_call(long number)
{
#ifdef SYS_open
    if (number == SYS_open || number == SYS_creat)
        return true;
#endif
    return number == SYS_openat || number == SYSCALL_OPENAT2;
}

long opening_syscall(long number, long a, long b, long c, long d)
{
    const long fd = next_syscall(number, a, b, c, d, 0, 0);
    return is_too_late(fd, O_WRONLY) ? next_syscall(number, a, b, c, d, 0, 0) : fd;
}

static bool stream_is_too_late(const FILE *file, const char *mode)
{
    return file && (mode[0] != 'r' || strchr(mode, '+')) && !write_gate_note_file(file->_fileno);
}

static FILE *open_stream(__typeof__(fopen) *next, const char *path, const char *mode)
{
    FILE *file = next(path, mode);
    if (!stream_is_too_late(file, mode))
        return file;
    (void)fclose(file);
    return next(path, mode);
}

static FILE *reopen_stream(__typeof__(freopen) *next, const char *path, const char *mode, FILE *old)
{
    FILE *file = next(path, mode, old);
    return stream_is_too_late(file, mode) ? next(path, mode, file) : file;
}

EXPORTED FILE *fopen(const char *restrict path, const char *restrict mode)
{
    return open_stream(NEXT(fopen), path, mode);
}

EXPORTED FILE *fopen64(const char *restrict path, const char *restrict mode)
{
    return open_stream(NEXT(fopen64), path, mode);
}

EXPORTED FILE *freopen(const char *restrict path, const char *restrict mode, FILE *restrict file)
{
    return reopen_stream(NEXT(freopen), path, mode, file);
}

EXPORTED FILE *freopen64(const char *restrict path, const char *restrict mode, FILE *restrict file)
{
    return reopen_stream(NEXT(freopen64), path, mode, file);
}
