/* An allocator to preload after Spillway. It refuses requests of exactly REFUSED_BYTES. */
#include <errno.h>
#include <stdlib.h>

#ifndef REFUSED_BYTES
#define REFUSED_BYTES 0
#endif

void *__libc_malloc(size_t bytes);

void *malloc(size_t bytes)
{
    if (bytes != REFUSED_BYTES)
        return __libc_malloc(bytes);
    errno = ENOMEM;
    return NULL;
}
