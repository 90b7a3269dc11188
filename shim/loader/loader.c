#include "shim/loader/image.h"

#include "shim/loader/internal.h"
#include "shim/os/sandbox/sandbox.h"
#include "shim/os/threads/threads.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static _Atomic size_t objects_at_start;
static pthread_rwlock_t searches = PTHREAD_RWLOCK_INITIALIZER; /* fork() is the writer */

bool loader_keep_name(struct kept_name *kept, const char *name)
{
    if (kept->text && kept->text != kept->usual)
        pages_unmap(kept->text, strlen(kept->text) + 1);
    kept->text = NULL;
    if (!name)
        return false;
    const size_t bytes = strlen(name) + 1;
    kept->text = bytes <= sizeof kept->usual ? kept->usual : pages_map(bytes);
    if (kept->text)
        memcpy(kept->text, name, bytes);
    return kept->text != NULL;
}

/* The object that a dlclose() in an ancestor had unmapped, and had yet to take off the list. */
static const char *half_closed;

/* glibc's struct link_map has these fields somewhere after its public ones. */
struct segments {
    const Elf64_Phdr *list;
    uintptr_t entry;
    uint16_t count;
};

enum { LEAST_LINK_MAP_BYTES = 1024 };

static _Atomic size_t segments_offset; /* 0 until it is found */

static const struct segments *segments_at(const struct link_map *map, size_t offset)
{
    return (const void *)((const char *)map + offset);
}

static bool find_segments(const struct link_map *map, const struct dl_phdr_info *info)
{
    if (!map || map->l_name != info->dlpi_name)
        return false;
    for (size_t at = sizeof *map; !segments_offset && at < LEAST_LINK_MAP_BYTES; at += sizeof at)
        if (segments_at(map, at)->list == info->dlpi_phdr &&
            segments_at(map, at)->count == info->dlpi_phnum)
            segments_offset = at;
    return segments_offset != 0;
}

bool loader_walk_is_safe_while_binding(void)
{
    return segments_offset != 0;
}

struct walk {
    int (*visit)(struct dl_phdr_info *info, size_t size, void *argument);
    void *argument;
    const struct link_map *map; /* of the next object */
    size_t count;
    int result;
};

static bool visit_if_mapped(struct walk *walk, struct dl_phdr_info *info)
{
    if (info->dlpi_name != half_closed)
        walk->result = walk->visit(info, sizeof *info, walk->argument);
    return walk->result != 0;
}

/*
 * glibc's walk can crash at an object that is being bound, as it looks for its thread-local data.
 * So past the objects that came with the program, we follow the list ourselves, under its lock.
 */
static int visit_and_go_on(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct walk *walk = argument;
    const struct link_map *map = walk->map;
    walk->map = map ? map->l_next : NULL;
    if (visit_if_mapped(walk, info))
        return 1;
    if (++walk->count != objects_at_start || !find_segments(map, info))
        return 0;
    for (map = walk->map; map; map = map->l_next) {
        const struct segments *segments = segments_at(map, segments_offset);
        struct dl_phdr_info later = {map->l_addr,     map->l_name,
                                     segments->list,  segments->count,
                                     info->dlpi_adds, .dlpi_subs = info->dlpi_subs};
        if (visit_if_mapped(walk, &later))
            break;
    }
    return 1;
}

/* A wrapper's symbol has no version, and so is passed over. */
int loader_walk(int (*visit)(struct dl_phdr_info *info, size_t size, void *argument),
                void *argument)
{
#ifdef __x86_64__
    static const char version[] = "GLIBC_2.2.5";
#else
    static const char version[] = "GLIBC_2.17";
#endif
    static __typeof__(dl_iterate_phdr) *_Atomic real;
    if (!real) {
        void *const next = dlvsym(RTLD_NEXT, "dl_iterate_phdr", version);
        real = next ? next : dlvsym(RTLD_DEFAULT, "dl_iterate_phdr", version);
        list_lock_find(real);
    }
    struct walk walk = {visit, argument, .map = _r_debug.r_map};
    real(visit_and_go_on, &walk);
    return walk.result;
}

struct query {
    const void *address; /* the object that holds this, */
    const char *part;    /* or has this in its name */
    struct object *found;
};

/* Other objects can lie between the segments of one that the kernel mapped, such as the loader. */
static bool matches(const struct query *query, const struct dl_phdr_info *info)
{
    const struct image image = image_of(info);
    if (query->address)
        return image_holds(&image, query->address);
    if (!query->part)
        return false;
    const char *path = info->dlpi_name;
    const char *slash = strrchr(path, '/');
    return strstr(slash ? slash : path, query->part) != NULL;
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    const struct query *query = argument;
    struct object *object = query->found;
    object->start = object->end = 0;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (object->end == 0)
            object->start = info->dlpi_addr + segment->p_vaddr;
        object->end = info->dlpi_addr + segment->p_vaddr + segment->p_memsz;
    }
    if (!matches(query, info)) {
        object->index++;
        return 0;
    }
    (void)snprintf(object->path, sizeof object->path, "%s", info->dlpi_name);
    return 1;
}

/* On a miss, `index` is left as the number of objects. */
static bool search(struct query query)
{
    query.found->index = 0;
    pthread_rwlock_rdlock(&searches);
    const bool found = loader_walk(visit_object, &query) != 0;
    pthread_rwlock_unlock(&searches);
    return found;
}

void loader_before_fork(void)
{
    pthread_rwlock_wrlock(&searches);
}

bool loader_try_before_fork(void)
{
    return pthread_rwlock_trywrlock(&searches) == 0;
}

static int note_if_unmapped(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (!word_is_readable((uintptr_t)info->dlpi_phdr))
        half_closed = info->dlpi_name;
    return 0;
}

void loader_after_fork(bool in_child)
{
    if (!in_child) {
        pthread_rwlock_unlock(&searches);
        return;
    }
    pthread_rwlock_init(&searches, NULL);
    if (list_lock_reset() && !has_withdrawn())
        loader_walk(note_if_unmapped, NULL);
}

bool loader_object_at(const void *address, struct object *object)
{
    return search((struct query){.address = address, .found = object});
}

size_t loader_first_objects(void)
{
    if (!objects_at_start) {
        struct object object;
        size_t unset = 0;
        loader_object_at(NULL, &object);
        atomic_compare_exchange_strong(&objects_at_start, &unset, object.index);
    }
    return objects_at_start;
}

void loader_start(void)
{
    loader_first_objects();
}

struct task {
    void (*work)(void *argument);
    void *argument;
};

static int run_task(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)info;
    (void)size;
    const struct task *task = argument;
    task->work(task->argument);
    return 1;
}

void loader_exclusively(void (*work)(void *argument), void *argument)
{
    const bool is_locked = pthread_rwlock_rdlock(&searches) == 0; /* not in our own fork() */
    loader_walk(run_task, &(struct task){work, argument});
    if (is_locked)
        pthread_rwlock_unlock(&searches);
}

bool loader_has_object(const char *part)
{
    struct object object;
    return search((struct query){.part = part, .found = &object});
}

void *loader_open(const char *path, int flags)
{
    __typeof__(dlopen) *const real = function_of_libc("dlopen");
    return real(path, flags);
}

int loader_close(void *handle)
{
    static int (*_Atomic real)(void *);
    if (!real)
        real = function_of_libc("dlclose");
    return real(handle);
}

/*
 * dlopen() and dlsym() wait for any other dlopen(), whose thread may be stopped, or forking in a
 * constructor. So signals are let in around them.
 */
void *loader_pin(const char *path)
{
    const bool is_suspended = signal_hold_suspend();
    void *const handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD);
    signal_hold_resume(is_suspended);
    return handle;
}

void *loader_find_in(void *handle, const char *name, const char *version)
{
    if (!handle)
        return NULL;
    const bool is_suspended = signal_hold_suspend();
    void *const address = version ? dlvsym(handle, name, version) : dlsym(handle, name);
    signal_hold_resume(is_suspended);
    return address;
}

const void *loader_address_of(void *handle)
{
    const struct link_map *map = NULL;
    return handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? map->l_ld : NULL;
}

const void *loader_address_in(const char *name)
{
    const bool is_suspended = signal_hold_suspend();
    void *handle = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    const void *address = loader_address_of(handle);
    if (handle)
        loader_close(handle);
    (void)dlerror(); /* our failed look-ups are not the program's to find */
    signal_hold_resume(is_suspended);
    return address;
}
