/*
 * A library with a constructor. If UNSEEN names a library, it loads that without dlopen(), as libc
 * loads its own modules. If AWAITED names a loaded one, it waits while a thread runs its main().
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdlib.h>

static void *run(void *entry)
{
    return ((int (*)(void))entry)() == 0 ? NULL : entry;
}

__attribute__((constructor)) static void construct(void)
{
    const char *unseen = getenv("UNSEEN");
    if (unseen && !dlmopen(LM_ID_BASE, unseen, RTLD_NOW))
        errx(1, "%s", dlerror());
    const char *awaited = getenv("AWAITED");
    if (!awaited)
        return;
    void *entry = dlsym(dlopen(awaited, RTLD_NOW | RTLD_NOLOAD), "main");
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, entry) != 0 || pthread_join(thread, NULL) != 0)
        errx(1, "no thread");
}
