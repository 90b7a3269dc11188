#include "shim/record/internal.h"

#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

/* A walk takes microseconds, unless its thread has been stopped or has jumped out of a handler. */
#define MOST_WAIT_NS SECOND_NS

static struct module modules[RECORD_MODULES];
static _Atomic uint32_t gone_count;
static atomic_int walks, closes;
static _Thread_local int own_walks, own_closes;

void modules_begin_walk(struct module_walk *walk)
{
    *walk = (struct module_walk){0};
    if (closes > 0)
        return;
    own_walks++;
    walks++;
    walk->sees_all = true;
    if (closes == 0)
        return;
    modules_end_walk(walk);
    walk->sees_all = false;
}

void modules_end_walk(const struct module_walk *walk)
{
    if (walk->sees_all) {
        walks--;
        own_walks--;
    }
}

void record_before_dlclose(void)
{
    own_closes++;
    closes++;
    for (uint64_t waited_ns = 0, nap_ns = MILLISECOND_NS / 64;
         walks > own_walks && store_is_ours() && waited_ns < MOST_WAIT_NS;
         waited_ns += nap_ns, nap_ns += nap_ns / 4)
        RAW(SYS_nanosleep, &(struct timespec){.tv_nsec = (long)nap_ns}, NULL);
}

void record_after_dlclose(void)
{
    closes--;
    own_closes--;
}

void modules_after_fork_in_child(void)
{
    walks = own_walks;
    closes = own_closes;
}

static void read_file_facts(struct stored_module *module, const char *name)
{
    char *path = module->path;
    if (name[0] == '\0') {
        if (readlink("/proc/self/exe", path, sizeof module->path - 1) < 0)
            TEXT_COPY(module->path, "program");
    } else {
        const bool is_relative = name[0] != '/' && strchr(name, '/');
        if (!is_relative || !getcwd(path, sizeof module->path))
            path[0] = '\0';
        const size_t length = strlen(path);
        snprintf(path + length, sizeof module->path - length, "%s%s", length ? "/" : "", name);
    }
    struct stat status;
    if (module->build_id_bytes == 0 && stat(path, &status) == 0) {
        module->file_bytes = (uint64_t)status.st_size;
        module->modified_ns =
            (uint64_t)status.st_mtim.tv_sec * SECOND_NS + (uint64_t)status.st_mtim.tv_nsec;
    }
    module->hash = stored_module_hash(module);
}

static uint32_t module_count(void)
{
    return __atomic_load_n(&store.base->module_count, __ATOMIC_ACQUIRE);
}

static void mark_gone(struct module *module)
{
    if (!atomic_exchange(&module->is_gone, true))
        gone_count++;
}

static const struct module *row_of(const struct module *like)
{
    for (uint32_t i = module_count(); i-- > 0;)
        if (!modules[i].is_gone && modules[i].start == like->start &&
            modules[i].fingerprint == like->fingerprint)
            return &modules[i];
    return NULL;
}

static const struct module *append(const struct loaded_object *object)
{
    const uint32_t count = store.base->module_count;
    for (uint32_t i = 0; i < count; i++)
        if (store.base->modules[i].start < object->stored.end &&
            object->stored.start < store.base->modules[i].end && !modules[i].is_permanent)
            mark_gone(&modules[i]);
    if (count == RECORD_MODULES)
        return NULL;
    store.base->modules[count] = object->stored;
    modules[count] = object->module;
    modules[count].number = (uint16_t)count;
    STORE_PUBLISH(store.base->module_count, count + 1);
    return &modules[count];
}

static const struct module *add(struct loaded_object *object)
{
    const struct module *module = row_of(&object->module);
    if (module)
        return module;
    read_file_facts(&object->stored, object->name);
    store_lock();
    module = row_of(&object->module);
    if (!module)
        module = append(object);
    store_unlock();
    return module;
}

/* It is not inlined, so that its large frame is on the stack only for a new module. */
static __attribute__((noinline)) const struct module *add_at(struct module_walk *walk,
                                                             uintptr_t address, bool is_code)
{
    struct loaded_object object;
    /* A reader takes the first module for the program. */
    if (module_count() == 0 && loaded_object_at(walk, getauxval(AT_PHDR), false, &object))
        add(&object);
    return loaded_object_at(walk, address, is_code, &object) ? add(&object) : NULL;
}

static bool has_code_at(const struct module *module, uintptr_t address)
{
    return module && module->code_start <= address && address < module->code_end;
}

/* libc unloads some modules by itself, so we can't rely on having seen a dlclose(). */
static const struct module *find_code(struct module_walk *walk, uintptr_t address)
{
    for (uint32_t i = module_count(); i-- > 0;) {
        struct module *module = &modules[i];
        if (!has_code_at(module, address) || module->is_gone)
            continue;
        if (module->is_permanent)
            return module;
        if (!walk->sees_all)
            return NULL;
        if (loaded_object_fingerprint(walk, module->start) == module->fingerprint)
            return module;
        mark_gone(module);
    }
    return add_at(walk, address, true);
}

const struct module *modules_with_code(struct module_walk *walk, uintptr_t address)
{
    if (!has_code_at(walk->last, address))
        walk->last = find_code(walk, address);
    return has_code_at(walk->last, address) ? walk->last : NULL;
}

void modules_add_at(struct module_walk *walk, uintptr_t address)
{
    add_at(walk, address, false);
}

void modules_add_all(void)
{
    struct module_walk walk;
    modules_begin_walk(&walk);
    struct loaded_object object;
    for (struct object_link link = {0}; loaded_object_next(&walk, &link);)
        if (loaded_object_read(&walk, &link, &object))
            add(&object);
    modules_end_walk(&walk);
}

uint32_t modules_gone(void)
{
    return gone_count;
}

const struct stored_module *modules_find(uint64_t address)
{
    return module_at(store.base, module_count(), address);
}
