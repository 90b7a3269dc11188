/* One read can fill any amount of memory, and no pause can stop it. So room is made first. */
#undef _FORTIFY_SOURCE /* it would define these names inline */

#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe or a socket gives a little at a time, and a file no more than it has. */
static uint64_t most_bytes_from(int fd)
{
    struct stat file = {0};
    RAW(SYS_fstat, fd, &file);
    if (S_ISREG(file.st_mode))
        return (uint64_t)file.st_size;
    return S_ISBLK(file.st_mode) ? UNBOUNDED : 0;
}

static inline bool may_need_room(uint64_t bytes)
{
    return bytes >= LEAST_ROOM_REQUEST_BYTES && swap_summary().can_swap;
}

static inline void make_room(int fd, void *into, uint64_t bytes)
{
    const uint64_t coming_bytes = may_need_room(bytes) ? min_u64(bytes, most_bytes_from(fd)) : 0;
    if (coming_bytes < LEAST_ROOM_REQUEST_BYTES)
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    if (!guard.nested && !has_withdrawn())
        trial_note_use(into, coming_bytes);
    reentry_guard_end(guard);
    swap_make_room(into, coming_bytes);
}

EXPORTED ssize_t read(int fd, void *into, size_t bytes)
{
    make_room(fd, into, bytes);
    return sockets_have_timeouts ? stamped_read(fd, into, bytes) : NEXT(read)(fd, into, bytes);
}

EXPORTED ssize_t pread(int fd, void *into, size_t bytes, off_t offset)
{
    make_room(fd, into, bytes);
    return NEXT(pread)(fd, into, bytes, offset);
}

EXPORTED ssize_t pread64(int fd, void *into, size_t bytes, off64_t offset)
{
    make_room(fd, into, bytes);
    return NEXT(pread64)(fd, into, bytes, offset);
}

EXPORTED size_t fread(void *restrict into, size_t item_bytes, size_t count, FILE *restrict stream)
{
    const uint64_t bytes = mul_u64(item_bytes, count);
    if (may_need_room(bytes)) {
        const int saved_errno = errno;
        make_room(fileno(stream), into, bytes);
        errno = saved_errno;
    }
    if (!has_just_forked)
        return NEXT(fread)(into, item_bytes, count, stream);
    const size_t items = NEXT(fread)(into, item_bytes, count, stream);
    thread_count_correct(stream->_fileno, into, items * item_bytes);
    return items;
}

/* The caller has the stream to itself, so it can't tell if that is read in steps between pauses. */
EXPORTED size_t(fread_unlocked)(void *restrict into, size_t item_bytes, size_t count,
                                FILE *restrict stream)
{
    const uint64_t bytes = mul_u64(item_bytes, count);
    if (!may_need_room(bytes) || bytes == UNBOUNDED)
        return NEXT(fread_unlocked)(into, item_bytes, count, stream);
    size_t done = 0;
    for (size_t step = 0, got = 0; done < bytes && got == step; done += got) {
        step = min_u64(bytes - done, LEAST_ROOM_REQUEST_BYTES);
        got = NEXT(fread_unlocked)((char *)into + done, 1, step, stream);
    }
    return done / item_bytes;
}
