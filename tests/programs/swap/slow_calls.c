/* Preloaded after Spillway, it has a thread paused between a wrapper's check and its call. */
#include "pressure.h"

#include <dlfcn.h>

int madvise(void *start, size_t bytes, int advice)
{
    if (advice == MADV_DONTNEED && bytes == SLOW_CALL_BYTES)
        for (int i = 0; i < 3; i++)
            be_paused();
    return ((__typeof__(madvise) *)dlsym(RTLD_NEXT, "madvise"))(start, bytes, advice);
}
