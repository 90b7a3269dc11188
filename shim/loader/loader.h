/* Questions for the dynamic loader. All take its lock, so never ask under one of ours. */
#ifndef SPILLWAY_LOADER_LOADER_H
#define SPILLWAY_LOADER_LOADER_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    size_t index; /* in load order */
    uintptr_t start;
    uintptr_t end;
    char path[PATH_MAX]; /* empty for the program itself */
};

/* A library's name, copied without much stack, since any thread may call dlclose(). Start at 0. */
struct kept_name {
    char *text; /* NULL if there is none */
    char usual[256];
};

/* False, with none kept, if it is long and there is no memory. NULL releases what it holds. */
bool loader_keep_name(struct kept_name *kept, const char *name);

/*
 * glibc's own dl_iterate_phdr(). Our walks begin before any constructor has run, when another
 * library's wrapper of it may not be ready. It tells of thread-local data only for the objects that
 * came with the program.
 */
int loader_walk(int (*visit)(struct dl_phdr_info *info, size_t size, void *argument),
                void *argument);

/* After one whole walk: whether another may be made from inside dlopen(). */
bool loader_walk_is_safe_while_binding(void);

/* Before main: notes which objects came with the program, since every caller sees those. */
void loader_start(void);

/* How many those are. If a constructor asks before loader_start(), they are counted then. */
size_t loader_first_objects(void);

bool loader_object_at(const void *address, struct object *object);

/* Whether the file name of any loaded object contains `part`. */
bool loader_has_object(const char *part);

/*
 * Runs `work` while no object can join or leave the loader's list, and no other such work runs.
 * It may call loader_walk(), but nothing else of the loader's, nor malloc.
 */
void loader_exclusively(void (*work)(void *argument), void *argument);

/* A handle that keeps the object of that path loaded for good, or NULL. */
void *loader_pin(const char *path);

/* The definition in a pinned object or its dependencies. `version` may be NULL. */
void *loader_find_in(void *handle, const char *name, const char *version);

/* Some address in the object of that handle, or in the loaded one of that name; or NULL. */
const void *loader_address_of(void *handle);
const void *loader_address_in(const char *name);

/* None of our searches may be under way at a fork. The child is freed of anyone else's. */
void loader_before_fork(void);
bool loader_try_before_fork(void); /* the same, unless it would have to wait */
void loader_after_fork(bool in_child);

/* The real dlopen() and dlclose(). */
void *loader_open(const char *path, int flags);
int loader_close(void *handle);

#endif
