/* Mappings that come and go. They are passed on as they are, and the record is told of them. */
#include "shim/entry/exported.h"
#include "shim/entry/next.h"
#include "shim/os/addresses.h"
#include "shim/record/attribution.h"
#include "shim/record/mappings.h"
#include "shim/swap/swapped.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>

static inline void *map(map_call *call, const void *caller, void *wanted, size_t bytes,
                        int protection, int flags, int fd, off_t offset)
{
    if (is_our_code(caller))
        return call(wanted, bytes, protection, flags, fd, offset);
    if (flags & MAP_FIXED)
        mappings_forget(wanted, bytes);
    void *start = call(wanted, bytes, protection, flags, fd, offset);
    if (start != MAP_FAILED && !(flags & MAP_ANONYMOUS))
        swapped_note_owner(start, bytes, OWNER_PROGRAM);
    if (!(flags & MAP_ANONYMOUS) || !(protection & PROT_WRITE))
        return start;
    /* Programs ask for huge pages in case there are any, and are prepared to be refused. */
    if (start == MAP_FAILED && errno == ENOMEM && !(flags & MAP_HUGETLB))
        attribution_refused(SITE_MMAP, caller, bytes);
    else if (start != MAP_FAILED && (flags & MAP_TYPE) == MAP_PRIVATE)
        mappings_add(start, bytes, caller);
    return start;
}

EXPORTED void *mmap(void *wanted, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    return map(next.mmap, CALLER, wanted, bytes, protection, flags, fd, offset);
}

EXPORTED void *mmap64(void *wanted, size_t bytes, int protection, int flags, int fd, off64_t offset)
{
    return map(next.mmap64, CALLER, wanted, bytes, protection, flags, fd, offset);
}

EXPORTED int munmap(void *start, size_t bytes)
{
    if (!is_our_code(CALLER))
        mappings_forget(start, bytes);
    return next.munmap(start, bytes);
}

EXPORTED void *mremap(void *start, size_t bytes, size_t new_bytes, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    void *target = (flags & ~MREMAP_MAYMOVE) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    const bool was_attributed = !is_our_code(CALLER) && mappings_forget(start, bytes);
    void *moved =
        anonymous_mremap(next.mremap, (struct remapping){start, bytes, new_bytes, flags, target});
    if (was_attributed)
        mappings_add(moved == MAP_FAILED ? start : moved, moved == MAP_FAILED ? bytes : new_bytes,
                     CALLER);
    return moved;
}
