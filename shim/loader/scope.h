/*
 * Finds symbols as the loader would have without us. A library is named by any address in it.
 * All of these take the loader's locks, so never ask under one of ours.
 */
#ifndef SPILLWAY_LOADER_SCOPE_H
#define SPILLWAY_LOADER_SCOPE_H

#include "shim/loader/image.h"

#include <stdbool.h>
#include <stdint.h>

struct definition {
    void *address;       /* NULL if there is none */
    const char *version; /* NULL if it has none */
    bool came_at_start;  /* so it is never unloaded */
};

enum audience {
    AUDIENCE_CALLER,  /* another object may reach another definition */
    AUDIENCE_PRESENT, /* every object loaded so far reaches it, but a new one may not */
    AUDIENCE_EVERYONE
};

/*
 * What code at `caller` would have reached, among the definitions that come after ours. `name` has
 * to outlive the caller. Once given, the answer stands for as long as the caller is loaded.
 */
struct definition scope_resolve(const char *name, const void *caller, enum audience *audience);

/* What the library's own calls to `name` reach. None if they don't go through the loader. */
struct definition scope_find_called(const void *library, const char *name);

/* A definition in the object of `near` or its dependencies, of the same version if there is one. */
struct definition scope_find_near(struct definition near, const char *name);

/* The same in that one object. */
struct definition scope_find_beside(struct definition near, const char *name);

/* If `wrapper` is preloaded and looks symbols up, what RTLD_NEXT gives it for `name`. */
struct definition scope_find_wrapped(const void *wrapper, const char *name);

/*
 * Whether dlsym() at `caller` would have found nothing but for us. `handle` is RTLD_DEFAULT or
 * RTLD_NEXT.
 */
bool scope_finds_only_ours(const void *handle, const char *name, const void *caller);

/* Makes null the weak references that only we satisfy, in the object that arrived at that time. */
void scope_clear_weak_references(uint64_t arrival);

/* Whether the reference may be one of those. It asks nothing of the loader. */
bool scope_may_clear(const struct reference *reference);

bool scope_defines(const void *library, const char *name);
bool scope_refers_to(const void *library, const char *name);
bool scope_has_text(const void *library, const char *text);

/*
 * The loader keeps a library for as long as another is bound to it, but what is bound to us holds
 * nothing. So around each dlclose(), we do that for those of our symbols that `is_routine` accepts.
 */
void scope_before_close(void *handle, bool (*is_routine)(const char *name));
void scope_after_close(void);

#endif
