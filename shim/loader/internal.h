/* What the files of shim/loader share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_LOADER_INTERNAL_H
#define SPILLWAY_LOADER_INTERNAL_H

#include "shim/loader/loader.h"

/* ---- loader.c ---- */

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

/* The definition in a pinned object or its dependencies. `version` may be NULL. */
void *loader_find_in(void *handle, const char *name, const char *version);

/* ---- blas_probe.c ---- */

typedef struct definition symbol_search(struct definition near, const char *name);

/* The address that `look` finds for the decorated name, or NULL. */
void *find_spelled(symbol_search *look, struct definition library, struct spelling spelling,
                   const char *name);

/* ---- object_list.c ---- */

/* As object_list_glance(), at more cost, for a callback that needs roots, scopes or walks. */
void object_list_ask(object_list_callback *callback, void *argument);

/*
 * Only inside a callback. Links `root` and all that it needs through `next`, in the order of
 * search, until the next walk. It returns the first, which is `root` unless that is a filter.
 */
struct member *object_list_walk(struct member *root);

/* Only inside a callback. Whether a walk from `root` reaches `member`. */
bool object_list_needs(struct member *root, const struct member *member);

/* ---- glibc.c ---- */

/* Only inside a callback of the list of objects. */
bool is_part_of_glibc(const struct member *member);

/* ---- list_lock.c ---- */
/*
 * The lock that dl_iterate_phdr() takes. glibc leaves it taken in a child if another thread had it
 * at the fork. Alone, the child's malloc() and dlsym() don't need it, but ours do.
 */

/* Finds it among the loader's variables, given glibc's own dl_iterate_phdr(). */
void list_lock_find(__typeof__(dl_iterate_phdr) *walk);

/* Frees it, in a child that has one thread. True if it was taken. */
bool list_lock_reset(void);

#endif
