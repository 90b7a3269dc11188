/* Reads a loaded object's dynamic tables where they lie. The object must stay loaded meanwhile. */
#ifndef SPILLWAY_LOADER_IMAGE_H
#define SPILLWAY_LOADER_IMAGE_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct image {
    const char *path;
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Dyn *dynamic; /* may be NULL */
    /* These two hold only if it came with the program. */
    size_t tls_module;
    uintptr_t tls_offset; /* of its thread-local data, from the thread pointer */
};

struct image image_of(const struct dl_phdr_info *info);

/* The address from which this thread's own variables are reached. */
uintptr_t image_thread_pointer(void);

/* Spillway's own. */
struct image image_of_ourselves(void);

bool image_holds(const struct image *image, const void *address);

void image_each_code_segment(const struct image *image,
                             void (*visit)(const void *start, uint64_t bytes, void *argument),
                             void *argument);

/* Its DT_SONAME, or NULL. */
const char *image_name(const struct image *image);

/* Steps through the names of the libraries that it needs. `place` starts at 0. */
const char *image_next_dependency(const struct image *image, size_t *place);

/* The same for the libraries that it is a filter for, which the loader searches before it. */
const char *image_next_filtee(const struct image *image, size_t *place);

/* A request for a symbol: from a relocation, or else as dlsym() would make it. */
struct reference {
    const char *name;
    const char *version; /* may be NULL */
    bool is_relocation;
    bool may_wait; /* it is bound at its first call, if the object was loaded lazily */
    void *
        *slot; /* where the loader stores the symbol's address. NULL if it stores something else */
    bool is_import; /* the object does not define the symbol itself */
    bool is_weak;
    const Elf64_Rela *relocation;
};

/*
 * Steps through its relocations that name a symbol of `definer`, until `visit` returns true.
 * With no `definer`, it visits them all.
 */
bool image_any_reference(const struct image *image, const struct image *definer,
                         bool (*visit)(const struct reference *reference, void *argument),
                         void *argument);

/* The same at little cost, for the symbols that it lacks and that are weak or that `wants` takes.
 */
bool image_any_import(const struct image *image, bool (*wants)(const char *name),
                      bool (*visit)(const struct reference *reference, void *argument),
                      void *argument);

/* How it refers to `name`. If it binds the name to itself or never uses it, as dlsym() does. */
struct reference image_reference(const struct image *image, const char *name);

struct image_symbol {
    void *address; /* NULL if there is none */
    const char *name;
    const char *version; /* NULL if it has none, and so satisfies every reference */
    bool is_indirect;    /* `address` is that of a function that chooses the real one */
    const Elf64_Sym *entry;
};

/* The definition that the loader would accept from this object. */
struct image_symbol image_define(const struct image *image, const struct reference *reference);

/* The version in which it defines the name. NULL if that is none, or more than one. */
const char *image_only_version(const struct image *image, const char *name);

/* Steps through its definitions, in all versions, of the names that `other` defines too. */
void image_each_shared_definition(const struct image *image, const struct image *other,
                                  void (*visit)(const struct image_symbol *symbol, void *argument),
                                  void *argument);

/*
 * Changes one of its definitions, so that the loader answers `address` from now on. References that
 * are bound already stay as they are. False if the kernel refuses.
 */
bool image_redefine(const struct image *image, const struct image_symbol *symbol, void *address);

/* The same, with a thread-local variable of an object that came with the program. */
bool image_redefine_as_tls(const struct image *image, const struct image_symbol *symbol,
                           uintptr_t tls_offset);

/* From now on, the loader calls this function to learn the address that it stands for. */
bool image_make_indirect(const struct image *image, const struct image_symbol *symbol);

/*
 * Gives each definition that has no version the one that `choose` names, if the image knows that
 * version. References to any other then pass it by. `choose` may give NULL.
 */
void image_give_versions(const struct image *image,
                         const char *(*choose)(const char *name, const void *argument),
                         const void *argument);

/* Stores `address` in the slot of one of its references, even one that is read-only by now. */
bool image_rebind(const struct image *image, void **slot, void *address);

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

/* Whether it gives versions to its own symbols. */
bool image_has_versions(const struct image *image);

/* Whether the reference is a copy relocation, by which a program takes over a library's variable.
 */
bool image_is_copy(const struct reference *reference);

/* Whether it has this name as a string of its own, and not only as that of a symbol. */
bool image_quotes(const struct image *image, const char *name);

/* Whether its constants include this string. It reads them all, so ask seldom. */
bool image_has_text(const struct image *image, const char *text);

#endif
