#include "shim/entry/internal.h"

#include <dlfcn.h>
#include <string.h>

#ifdef __x86_64__
#define OLD_VERSION "GLIBC_2.2.5"
#else
#define OLD_VERSION "GLIBC_2.17"
#endif

enum function { SPAWN, SPAWNP, KILL, FUNCTIONS };

static const struct {
    char name[sizeof "posix_spawnp"];
    char version[sizeof "GLIBC_2.15"];
} functions[FUNCTIONS] = {[SPAWN] = {"posix_spawn", "GLIBC_2.15"},
                          [SPAWNP] = {"posix_spawnp", "GLIBC_2.15"},
                          [KILL] = {"pthread_kill", "GLIBC_2.34"}};

/* glibc's own. One stays null where it has only one version. */
static struct {
    void *_Atomic old, *_Atomic current;
} in_glibc[FUNCTIONS];

void old_versions_find(void)
{
    for (size_t i = 0; i < FUNCTIONS; i++) {
        in_glibc[i].current = dlvsym(RTLD_NEXT, functions[i].name, functions[i].version);
        if (!in_glibc[i].current)
            (void)dlerror(); /* our failure is not for the program to find */
        else
            in_glibc[i].old = dlvsym(RTLD_NEXT, functions[i].name, OLD_VERSION);
    }
}

/* Another library's wrapper would have had the call, whatever its version. */
static void *old_or(enum function function, void *next)
{
    return next == in_glibc[function].current ? in_glibc[function].old : next;
}

static int old_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                     const posix_spawnattr_t *attributes, char *const arguments[],
                     char *const environment[])
{
    return spawn_with(old_or(SPAWN, NEXT(posix_spawn)), child, path, actions, attributes, arguments,
                      environment);
}

static int old_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                      const posix_spawnattr_t *attributes, char *const arguments[],
                      char *const environment[])
{
    return spawn_with(old_or(SPAWNP, NEXT(posix_spawnp)), child, name, actions, attributes,
                      arguments, environment);
}

static int old_kill(pthread_t thread, int signal)
{
    return signals_send(old_or(KILL, NEXT(pthread_kill)), thread, signal);
}

static enum function function_named(const char *name)
{
    enum function function = name[0] == 'p' ? SPAWN : FUNCTIONS;
    while (function < FUNCTIONS && strcmp(name, functions[function].name) != 0)
        function++;
    return function;
}

bool has_old_version(const char *name)
{
    return function_named(name) < FUNCTIONS;
}

/* A relocation with no version gets the oldest. */
void *old_version_for(const struct reference *reference)
{
    const enum function function = function_named(reference->name);
    if (function == FUNCTIONS || !in_glibc[function].old ||
        (reference->version && strcmp(reference->version, OLD_VERSION) != 0))
        return NULL;
    return function == KILL ? (void *)old_kill : function == SPAWN ? old_spawn : old_spawnp;
}
