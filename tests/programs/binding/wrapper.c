/* To preload after Spillway. It looks up the function behind its own afresh at every call. */
#include <dlfcn.h>
#include <sys/mman.h>

int madvise(void *start, size_t bytes, int advice)
{
#ifdef BY_HANDLE
    void *const handle = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
#else
    void *const handle = RTLD_NEXT;
#endif
    return ((__typeof__(madvise) *)dlsym(handle, "madvise"))(start, bytes, advice);
}
