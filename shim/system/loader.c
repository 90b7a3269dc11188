#include "shim/system/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static size_t objects_at_start;
static pthread_rwlock_t searches = PTHREAD_RWLOCK_INITIALIZER; /* fork() is the writer */

struct query {
    const void *address; /* the object that holds this, */
    const char *part;    /* or has this in its name, */
    size_t index;        /* or else comes at this place */
    struct object *found;
};

static bool matches(const struct query *query, const struct object *object, const char *path)
{
    if (query->address)
        return (uintptr_t)query->address - object->start < object->end - object->start;
    if (!query->part)
        return object->index == query->index;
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
    if (!matches(query, object, info->dlpi_name)) {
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
    const bool found = dl_iterate_phdr(visit_object, &query) != 0;
    pthread_rwlock_unlock(&searches);
    return found;
}

static int take_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = info->dlpi_adds;
    return 1;
}

uint64_t loader_loads(void)
{
    uint64_t loads = 0;
    pthread_rwlock_rdlock(&searches);
    dl_iterate_phdr(take_loads, &loads);
    pthread_rwlock_unlock(&searches);
    return loads;
}

void loader_before_fork(void)
{
    pthread_rwlock_wrlock(&searches);
}

void loader_after_fork(bool in_child)
{
    if (in_child)
        pthread_rwlock_init(&searches, NULL);
    else
        pthread_rwlock_unlock(&searches);
}

bool loader_object_at(const void *address, struct object *object)
{
    return search((struct query){.address = address, .index = SIZE_MAX, .found = object});
}

static size_t index_at(const void *address)
{
    struct object object;
    loader_object_at(address, &object);
    return object.index;
}

void loader_start(void)
{
    objects_at_start = index_at(NULL);
}

static bool is_ours(const void *address)
{
    return index_at(address) == index_at(&objects_at_start);
}

bool loader_has_object(const char *part)
{
    struct object object;
    return search((struct query){.part = part, .found = &object});
}

int loader_close(void *handle)
{
    static int (*_Atomic real)(void *);
    if (!real)
        real = dlsym(RTLD_NEXT, "dlclose");
    return real(handle);
}

void *loader_pin(const struct object *object)
{
    return dlopen(*object->path ? object->path : NULL, RTLD_LAZY | RTLD_NOLOAD);
}

void *loader_find_in(void *handle, const char *name)
{
    void *found = handle ? dlsym(handle, name) : NULL;
    (void)dlerror(); /* our failed look-ups are not the program's to find */
    return found && !is_ours(found) ? found : NULL;
}

static void *find_from(const struct object *object, const char *name)
{
    void *handle = loader_pin(object);
    void *found = loader_find_in(handle, name);
    if (handle)
        loader_close(handle);
    return found;
}

void *loader_resolve(const char *name, const void *caller, bool *same_for_every_caller)
{
    struct object object;
    const bool known = loader_object_at(caller, &object);
    void *global = loader_find_in(RTLD_NEXT, name);
    *same_for_every_caller = global && index_at(global) < objects_at_start;
    /* A library that joined the global scope after the caller was loaded came too late for it. */
    if (global && (*same_for_every_caller || index_at(global) <= object.index))
        return global;
    void *found = known ? find_from(&object, name) : NULL;
    if (!found)
        found = global;
    /* The caller is generated code, or made a tail call, or relies on its loader's libraries. */
    for (size_t i = 0; !found && search((struct query){.index = i, .found = &object}); i++)
        found = find_from(&object, name);
    return found;
}
