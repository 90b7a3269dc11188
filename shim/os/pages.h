/* Memory for our own tables, straight from the kernel, so that it can be had under a lock. */
#ifndef SPILLWAY_OS_PAGES_H
#define SPILLWAY_OS_PAGES_H

#include "shim/os/newer_linux.h"
#include "shim/os/raw.h"

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline size_t page_bytes(void)
{
    return (size_t)getpagesize();
}

/* Zeroed, and resident only where touched. NULL if there is none to be had. */
static inline void *pages_map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    return pages;
}

static inline void pages_unmap(void *start, size_t bytes)
{
    if (start)
        munmap(start, bytes);
}

static inline bool pages_all_zero(const char *start, size_t bytes)
{
    return start[0] == 0 && memcmp(start, start + 1, bytes - 1) == 0;
}

/* madvise(), past our own wrappers. They would take an eviction for the program's wish for zeroes.
 */
static inline int pages_advise(void *start, size_t bytes, int advice)
{
    if (advice != MADV_DONTNEED)
        return (int)syscall(SYS_madvise, start, bytes, advice);
    const long error = RAW(SYS_madvise, start, bytes, advice);
    errno = error ? (int)-error : errno;
    return error ? -1 : 0;
}

#endif
