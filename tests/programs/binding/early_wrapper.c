/* To preload after Spillway. Its wrapper works only once its constructor has run. */
#include <dlfcn.h>
#include <link.h>

static __typeof__(dl_iterate_phdr) *real;

__attribute__((constructor)) static void start(void)
{
    real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
}

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *context)
{
    return real(visit, context);
}
