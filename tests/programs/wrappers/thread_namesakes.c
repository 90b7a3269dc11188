/*
 * A library whose thread-local variables have names of libc's, and a program that uses them. A
 * plugin, which is opened later, uses them too.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

int *place_in_library(void);
int *place_in_plugin(void);

#if defined(LIBRARY)

_Thread_local int daemon[2] = {1, 2};
_Thread_local int accept = 40;

int *place_in_library(void)
{
    accept += daemon[1];
    return &accept;
}

#elif defined(PLUGIN)

extern _Thread_local int accept;

int *place_in_plugin(void)
{
    return &accept;
}

#else

extern _Thread_local int accept;

static void *report(void *plugin)
{
    const __typeof__(&place_in_plugin) place = dlsym(plugin, "place_in_plugin");
    const int *const places[] = {place_in_library(), place(), dlsym(RTLD_DEFAULT, "accept")};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        printf("%d ", places[i] == &accept);
    printf("%d\n", accept++);
    return NULL;
}

int main(int argc, char **argv)
{
    void *const plugin = dlopen(argv[argc - 1], RTLD_LAZY);
    pthread_t thread;
    report(plugin);
    return pthread_create(&thread, NULL, report, plugin) || pthread_join(thread, NULL);
}

#endif
