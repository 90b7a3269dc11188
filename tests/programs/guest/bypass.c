/*
 * bypass WAY NAME PLUGIN: fills a large block, and then gets libc's own function of that name and
 * uses it on that block and a new one. With WRAPS, FINDS or ASKS it is a library for that.
 */
#include "scenario.h"

#include <dlfcn.h>
#include <sys/mman.h>

#define PAGE (4 * KIB)
#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)

static inline const char *version_of(const char *name)
{
    return strcmp(name, "_Fork") == 0 ? "GLIBC_2.34" : "GLIBC_2.2.5";
}

#if defined(WRAPS)

long wrapper(long a, long b, long c, long d, long e, long f) __asm__(NAME_OF(WRAPS));

__attribute__((visibility("protected"))) __typeof__(wrapper) *behind;

__attribute__((constructor)) static void find_next(void)
{
    behind = dlsym(RTLD_NEXT, NAME_OF(WRAPS));
}

long wrapper(long a, long b, long c, long d, long e, long f)
{
    if (!behind)
        find_next();
    return behind(a, b, c, d, e, f);
}

#elif defined(FINDS)

__typeof__(FINDS) *const found = FINDS;
void *found_next;

__attribute__((constructor)) static void find_next(void)
{
    found_next = getenv("FINDS_NEXT") ? dlsym(RTLD_NEXT, NAME_OF(FINDS)) : NULL;
}

#elif defined(ASKS)

void *find_version(const char *name);

void *find_version(const char *name)
{
    return dlvsym(dlopen("libc.so.6", RTLD_NOW), name, version_of(name));
}

#else

static void *find(const char *way, const char *name, const char *plugin)
{
    if (strcmp(way, "namespace") == 0)
        return dlsym(dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW), name);
    if (strcmp(way, "handle") == 0)
        return dlsym(dlopen("libc.so.6", RTLD_NOW), name);
    if (strcmp(way, "wrapper") == 0)
        return dlsym(dlopen(plugin, RTLD_NOW), name);
    if (strcmp(way, "behind") == 0)
        return *(void **)dlsym(dlopen(plugin, RTLD_NOW), "behind");
    if (strcmp(way, "version") == 0)
        return ((void *(*)(const char *))dlsym(dlopen(plugin, RTLD_NOW), "find_version"))(name);
    if (strcmp(way, "found_dlvsym") == 0)
        return ((__typeof__(dlvsym) *)dlsym(RTLD_DEFAULT, "dlvsym"))(dlopen("libc.so.6", RTLD_NOW),
                                                                     name, version_of(name));
    if (strcmp(way, "next_from_program") == 0)
        return dlsym(RTLD_NEXT, name);
    if (strcmp(way, "next") == 0 && setenv("FINDS_NEXT", "1", 1) == 0)
        return *(void **)dlsym(dlopen(plugin, RTLD_NOW), "found_next");
    return *(void **)dlsym(dlopen(plugin, RTLD_NOW | RTLD_DEEPBIND), "found");
}

static void try_on(const char *name, void *function, char *block)
{
    char *pages = block + MIB - (uintptr_t)block % PAGE;
    if (strcmp(name, "madvise") == 0) {
        CHECK(((__typeof__(madvise) *)function)(pages, MIB, MADV_DONTNEED) == 0);
        CHECK(is_zero(pages, MIB));
    } else if (strcmp(name, "_Fork") == 0) {
        const pid_t child = ((__typeof__(fork) *)function)();
        if (child == 0)
            _exit(!fill(pages, MIB, 2));
        CHECK(succeeds(child) && holds(block, LARGE, 1));
    } else if (strcmp(name, "mmap") == 0) {
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
        fill(((__typeof__(mmap) *)function)(pages, MIB, PROT_READ | PROT_WRITE, flags, -1, 0), MIB,
             2);
        free(filled(8 * LARGE, 3)); /* this would have them evicted */
        CHECK(holds(pages, MIB, 2));
    }
}

int main(int count, char **words)
{
    char *early = filled(LARGE, 1);
    CHECK(count == 4 && is_placed_as_expected(early));
    void *function = find(words[1], words[2], words[3]);
    CHECK(function != NULL);
    char *late = filled(LARGE, 1);
    try_on(words[2], function, early);
    try_on(words[2], function, late);
    CHECK(is_on_disk(late) == is_on_disk(fill(valloc(LARGE), LARGE, 1)));
    puts(is_on_disk(early) && is_on_disk(late) ? "shared" : "private");
    return 0;
}

#endif
