/* Preloaded after Spillway, it answers mprotect() as if the spill folder's mount were noexec. */
#include "pressure.h"

#include <dlfcn.h>

int mprotect(void *start, size_t bytes, int protection)
{
    if ((protection & PROT_EXEC) && swapped_bytes(start, bytes) > 0) {
        errno = EACCES;
        return -1;
    }
    return ((__typeof__(mprotect) *)dlsym(RTLD_NEXT, "mprotect"))(start, bytes, protection);
}
