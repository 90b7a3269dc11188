/* What only shim/loader asks of a loaded object's dynamic tables. It must stay loaded meanwhile. */
#ifndef SPILLWAY_LOADER_IMAGE_H
#define SPILLWAY_LOADER_IMAGE_H

#include "shim/loader/loader.h"

struct image image_of(const struct dl_phdr_info *info);

/* The address from which this thread's own variables are reached. */
uintptr_t image_thread_pointer(void);

/* Steps through the names of the libraries that it needs. `place` starts at 0. */
const char *image_next_dependency(const struct image *image, size_t *place);

/* The same for the libraries that it is a filter for, which the loader searches before it. */
const char *image_next_filtee(const struct image *image, size_t *place);

/* How it refers to `name`. If it binds the name to itself or never uses it, as dlsym() does. */
struct reference image_reference(const struct image *image, const char *name);

/* The version in which it defines the name. NULL if that is none, or more than one. */
const char *image_only_version(const struct image *image, const char *name);

/* Steps through its definitions, in all versions, of the names that `other` defines too. */
void image_each_shared_definition(const struct image *image, const struct image *other,
                                  void (*visit)(const struct image_symbol *symbol, void *argument),
                                  void *argument);

/* As image_redefine(), with a thread-local variable of an object that came with the program. */
bool image_redefine_as_tls(const struct image *image, const struct image_symbol *symbol,
                           uintptr_t tls_offset);

/*
 * Gives each definition that has no version the one that `choose` names, if the image knows that
 * version. References to any other then pass it by. `choose` may give NULL.
 */
void image_give_versions(const struct image *image,
                         const char *(*choose)(const char *name, const void *argument),
                         const void *argument);

/*
 * Does the reference's relocation again, with `symbol` for its definition. It is left as it is if
 * it holds an address that `is_wrong` does not take. A copy relocation is always done.
 */
void image_relocate(const struct image *image, const struct reference *reference,
                    const struct image_symbol *symbol, bool (*is_wrong)(const void *address));

struct tls_place {
    size_t module;
    uintptr_t value;      /* of its symbol */
    uintptr_t tls_offset; /* from the thread pointer */
};

/* If the reference is to a thread-local variable, and leads to `wrong`, it gets `right`. */
void image_relocate_tls(const struct image *image, const struct reference *reference,
                        struct tls_place wrong, struct tls_place right);

/* From now on, no look-up finds anything in it. References that are bound stay as they are. */
void image_hide_definitions(const struct image *image);

/* It has no effect once the first of them has begun. */
void image_skip_constructors(const struct image *image);

/* Whether it gives versions to its own symbols. */
bool image_has_versions(const struct image *image);

/* Whether its slot serves only calls, and never gives the function's address. */
bool image_is_call(const struct reference *reference);

/* Whether it is a copy relocation, by which a program takes over a library's variable. */
bool image_is_copy(const struct reference *reference);

/* Whether it has this name as a string of its own, and not only as that of a symbol. */
bool image_quotes(const struct image *image, const char *name);

#endif
