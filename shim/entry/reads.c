/* One read can fill any amount of memory, and no pause can stop it. So room is made first. */
#undef _FORTIFY_SOURCE /* it would define these names inline */

#include "shim/entry/exported.h"
#include "shim/entry/next.h"
#include "shim/swap/requests.h"

#include <unistd.h>

static inline void make_room(void *into, uint64_t bytes)
{
    if (bytes >= LEAST_ROOM_REQUEST_BYTES)
        swap_make_room(into, bytes);
}

EXPORTED ssize_t read(int fd, void *into, size_t bytes)
{
    make_room(into, bytes);
    return next.read(fd, into, bytes);
}

EXPORTED ssize_t pread(int fd, void *into, size_t bytes, off_t offset)
{
    make_room(into, bytes);
    return next.pread(fd, into, bytes, offset);
}

EXPORTED ssize_t pread64(int fd, void *into, size_t bytes, off64_t offset)
{
    make_room(into, bytes);
    return next.pread(fd, into, bytes, offset);
}

EXPORTED size_t fread(void *restrict into, size_t item_bytes, size_t count, FILE *restrict stream)
{
    make_room(into, mul_u64(item_bytes, count));
    return next_fread()(into, item_bytes, count, stream);
}
