/*
 * Which libraries are loaded, what they define, and which definition a caller would reach. This
 * folder owns our list of loaded objects, which the dynamic loader's own lock protects. So never
 * call it under a lock of ours, or from the helper. The exceptions are the functions of image.c,
 * and those that say that they take no lock or ask nothing of the loader.
 */
#ifndef SPILLWAY_LOADER_LOADER_H
#define SPILLWAY_LOADER_LOADER_H

#include "planner/blocking/blocking.h"
#include "shim/os/os.h"

#include <link.h>

/* ---- loader.c ---- */
/* What the dynamic loader itself tells us. Asking it takes its lock. */

struct object {
    size_t index; /* in load order */
    uintptr_t start;
    uintptr_t end;
    char path[PATH_MAX]; /* empty for the program itself */
};

/* After one whole walk: whether another may be made from inside dlopen(). */
bool loader_walk_is_safe_while_binding(void);

/* Before main: notes which objects came with the program, since every caller sees those. */
void loader_start(void);

/* How many came with it. If a constructor asks before loader_start(), they are counted then. */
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

/* ---- image.c ---- */
/* Reads a loaded object's dynamic tables where they lie. The object must stay loaded meanwhile. */

struct image {
    const char *path;
    uintptr_t base;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Dyn *dynamic; /* may be NULL */
    /* The place of its thread-local data, which holds only if it came with the program. */
    size_t tls_module;
    uintptr_t tls_offset; /* from the thread pointer */
};

/* Spillway's own. */
struct image image_of_ourselves(void);

bool image_holds(const struct image *image, const void *address);

void image_each_code_segment(const struct image *image,
                             void (*visit)(const void *start, uint64_t bytes, void *argument),
                             void *argument);

/* Its DT_SONAME, or NULL. */
const char *image_name(const struct image *image);

/* A request for a symbol: from a relocation, or else as dlsym() would make it. */
struct reference {
    const char *name;
    const char *version; /* may be NULL */
    bool is_relocation;
    bool may_wait; /* it is bound at its first call, if the object was loaded lazily */
    void **
        slot; /* where the loader stores the symbol's address, or NULL if it stores another thing */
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

/* The same at little cost, for the symbols that it lacks, if they are weak or `wants` them. */
bool image_any_import(const struct image *image, bool (*wants)(const char *name),
                      bool (*visit)(const struct reference *reference, void *argument),
                      void *argument);

struct image_symbol {
    void *address; /* NULL if there is none */
    const char *name;
    const char *version; /* NULL if it has none, and so satisfies every reference */
    bool is_indirect;    /* `address` is that of a function that chooses the real one */
    const Elf64_Sym *entry;
};

/* The definition that the loader would accept from this object. */
struct image_symbol image_define(const struct image *image, const struct reference *reference);

/*
 * Changes one of its definitions, so that the loader answers `address` from now on. References that
 * are bound already stay as they are. False if the kernel refuses.
 */
bool image_redefine(const struct image *image, const struct image_symbol *symbol, void *address);

/* From now on, the loader calls this function to learn the address that it stands for. */
bool image_make_indirect(const struct image *image, const struct image_symbol *symbol);

/* Stores `address` in the slot of one of its references, even one that is read-only by now. */
bool image_rebind(const struct image *image, void **slot, void *address);

/* Whether its constants include this string. It reads them all, so ask seldom. */
bool image_has_text(const struct image *image, const char *text);

/* ---- scope.c ---- */
/* Finds symbols as the loader would have without us. A library is named by any address in it. */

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

/* ---- blas_probe.c ---- */
/* Asks a loaded BLAS what it is. A library is given by the definition of one of its routines. */

/* How a library decorates its names: "scipy_" and "64_" make dgemm_ into scipy_dgemm_64_. */
struct spelling {
    const char *prefix;
    const char *suffix;
};

/* Those that we export. */
enum { SPELLING_COUNT = 4 };
extern const struct spelling spellings[SPELLING_COUNT];

/* What blas_probe() finds out. */
struct blas_probe {
    struct blas_identity identity;
    /* For what can change while the program runs. Each is NULL if the library can't say. */
    int (*count_threads)(void);
    int (*name_backend)(char *name, size_t bytes);
    uint32_t usual_threads; /* when it gives no count */
};

/* The identity as it is now. It asks nothing of the loader. */
struct blas_identity blas_identity_now(const struct blas_probe *probe);

/* 4 or 8, or 0 if it can't be told: from that object alone, or from its dependencies too. */
uint32_t blas_own_integer_bytes(struct definition library, struct spelling spelling);
uint32_t blas_integer_bytes(struct definition library, struct spelling spelling);

/* ---- blas_vendors.c ---- */
/* What we know of each BLAS, as properties. A vendor is a row in that file's table, and a probe. */

/* Asks each vendor in turn whether the library, or a dependency, is its own. */
struct blas_probe blas_probe(struct definition library, struct spelling spelling);

struct blas_packing blas_packing_of(const struct blas_identity *blas);

/* Whether that very object is a vendor's, and so no wrapper around one. */
bool blas_names_itself(struct definition library, struct spelling spelling);

/* Whether the object's routines reach their kernels directly, and not by names that we export. */
bool blas_is_optimised(struct definition library, struct spelling spelling);

/* Whether names such as dgemm and DGEMM mean the same as dgemm_ in the object at this address. */
bool blas_has_aliases(const void *address);

/* Whether that object lets the program choose the width of its integers, until the first call. */
bool blas_chooses_integers(const void *address);

/*
 * Tells the library that `look` searches of the program's xerbla_, if it has a function for that.
 * Such a library loads the part that reports only when it is first called, too late to be rebound.
 */
void blas_tell_of_xerbla(struct definition (*look)(const char *name), void *handler);

/* The most buffers that a loaded BLAS maps at its first calls, and can't do without. */
uint32_t blas_late_buffers(void);

/* The vendor that we assume where no library is loaded, and the threads that it would start. */
struct blas_identity blas_usual_identity(uint32_t threads);
uint32_t blas_expected_threads(void);

/* The libraries to suggest for the option `blas`, from rank 1 for the best. NULL after the last. */
const char *blas_advised_library(unsigned rank);

/* ---- executable.c ---- */
/* The functions that the program's own file defines. Their table is not loaded with it. */

struct executable {
    struct image image;
    bool is_stripped; /* so the table holds only what it exports */
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *strings;
    size_t string_bytes;
    void *file;
    size_t file_bytes;
};

/* False if the file can't be read. It then has no symbols. Close it in either case. */
bool executable_open(struct executable *executable);
void executable_close(struct executable *executable);

struct executable_symbol {
    const char *name;
    char *address; /* NULL if there is none */
    size_t bytes;
    bool is_function;
};

/* Steps through the functions and variables that it defines. `place` starts at 0. */
struct executable_symbol executable_next(const struct executable *executable, size_t *place);

void *executable_find(const struct executable *executable, const char *name);

/* ---- object_list.c ---- */
/*
 * The loaded objects, with what the loader knows of them and does not tell: which dlopen() brought
 * each one in, and when it joined the global scope. It is guarded by loader_exclusively().
 */

/* Times are counts of events, from 1. */
struct member {
    struct image image;
    uint64_t arrival;      /* also its identity */
    uint64_t root;         /* the arrival of the object that dlopen() was asked for */
    uint64_t global_since; /* 0 if it is only in local scopes */
    uint64_t global_place; /* among those that joined at that time */
    int flags;             /* of that dlopen() */
    bool came_at_start;
    bool is_filter;
    bool is_examined; /* for scope.c to set */
    struct member *next;

    /* The fields below are the list's own. */
    uint64_t path_hash, file_hash, name_hash;
    uint64_t promotion; /* when it was opened with RTLD_GLOBAL, until its dependencies follow it */
    uint64_t walk;
};

struct object_list {
    struct member *first, *end; /* in load order. Without memory, the latest may be missing */
    bool is_loading;            /* another thread's dlopen() may be about to add to them */
};

/* It runs inside loader_exclusively(), and so may call neither the loader nor malloc. */
typedef void object_list_callback(const struct object_list *object_list, void *argument);

/* Brings the list up to date and runs `callback`, which may not use roots, scopes or walks. */
void object_list_glance(object_list_callback *callback, void *argument);

/* Before each dlopen() that could load an object or make one global. Returns the time. */
uint64_t object_list_before_open(const char *path, int flags);

/* Whether this thread is inside its dlopen(), where the loader must not be asked about a name. */
void object_list_note_binding(bool is_binding);

/* Whether a dlopen() with these flags binds every call at once. */
bool object_list_binds_now(int flags);

/* Each may be called only inside a callback, and gives NULL if there is none. */
struct member *object_list_at(const void *address);
struct member *object_list_find(uint64_t arrival);

/* ---- glibc.c ---- */
/*
 * Some look-ups land in glibc without passing us: those of a library that was opened with
 * RTLD_DEEPBIND, dlsym() on a handle, and dlvsym(). So on first need, glibc's own symbol table is
 * changed to give our function for each name that we export. The loader then does the rest, for any
 * library and at any time.
 */

/*
 * False if some name still leads past us. That is so if the kernel refuses the change, or if a
 * library between us and glibc has the name too, since its calls would come back to us for ever.
 */
bool glibc_redirect(void);

/* What glibc's symbol led to before it was redirected, or else `otherwise`. It takes no lock. */
void *glibc_original(const char *name, void *otherwise);

/* Here glibc includes libdl, libpthread and libutil, which were separate before glibc 2.34. */
bool glibc_defines(const char *name);
bool glibc_holds(const void *address);

/*
 * The part of glibc to which the reference leads, or will at its first call. NULL if that is not
 * certain, or if the reference is more than a call. Inside a visit to the list of objects.
 */
const struct image *glibc_called_by(const struct reference *reference,
                                    const struct member *referrer,
                                    const struct object_list *object_list);

/* Whether glibc has the name, and its symbol has not been redirected. */
bool glibc_leads_past_us(const char *name);

/* Whether an object that is known already is such a part of glibc. It takes no lock. */
bool is_glibc(const struct image *image);

/* ---- namesakes.c ---- */
/*
 * A *namesake* is a library's own variable or function that happens to have the name of one of
 * glibc's that we wrap, such as `int accept` or `double *clone(double *, int)`. Without us,
 * references would have reached it. So they are made to, and our own calls go to glibc's.
 *
 * A function that takes the list of objects may be called only inside a callback of that list.
 */

/* For an object that has just arrived, before its constructors run. */
void namesakes_restore(const struct member *member, const struct object_list *object_list);

/*
 * Before the first dlopen(). Our functions take glibc's versions where they can, so that the loader
 * itself passes them by for a namesake that has a version of its own.
 */
void namesakes_expect_later(const struct object_list *object_list);

/* The name of a new object's thread-local variable that the loader may take for ours, or NULL. */
const char *namesakes_find_mistaken(const struct member *member,
                                    const struct object_list *object_list);

/* Whether the loader has bound the reference to us, or will at its first call. */
bool reference_leads_to_us(const struct reference *reference,
                           const struct object_list *object_list);

/* glibc's function if a namesake comes before it, and else `otherwise`. It takes no lock. */
void *namesakes_pass_over(const char *name, void *otherwise);

/*
 * That namesake if it has a version, in which case our symbol still stands for glibc's. Or NULL. It
 * takes no lock.
 */
void *namesakes_find_versioned(const char *name);

/* ---- load_order.c ---- */

/*
 * Only one Spillway may work in a process, and only if the program's calls reach it before glibc.
 * So this switches off any copy that comes after us, and withdraws us if glibc comes first. In both
 * cases the loader binds no more calls to the one that is idle. It acts once, as early as it can.
 */
void load_order_settle(void);

bool load_order_has_glibc_first(void);

/* ---- own_references.c ---- */

/*
 * A program or its library may have a `read` or a `link` of its own, and the loader then binds our
 * calls to that. This leads them on to glibc. It has to come before any such call, and acts once.
 */
void own_references_mend(void);

/* ---- private_library.c ---- */
/* Loads a library that stands beside another of its kind, without the two mixing. */

struct private_library {
    void *handle;        /* NULL if it could not be loaded, and then dlerror() says why */
    size_t first_object; /* the objects that came in with it, as places in the loader's list */
    size_t end_object;
};

/*
 * With `has_rival`, the library's references go to itself and its dependencies first, except those
 * to what we export. Two builds of OpenBLAS, for example, share thousands of inner names.
 */
struct private_library private_library_open(const char *name, bool has_rival);

/* Sends its references to `name` to `address` instead. */
void private_library_rebind(const struct private_library *library, const char *name, void *address);

/* ---- table ---- */
/* A growing array that never calls malloc. It starts in its owner's static storage. */

struct table {
    void *rows;
    size_t row_bytes;
    size_t capacity;
    size_t count;
    bool is_mapped;
};

#define TABLE_IN(array)                                                                            \
    {                                                                                              \
        .rows = (array), .row_bytes = sizeof *(array), .capacity = sizeof(array) / sizeof *(array) \
    }

/* A new last row, or NULL if there is no memory for one. The other rows may move. */
static inline void *table_add(struct table *table)
{
    if (table->count == table->capacity) {
        const size_t bytes = table->capacity * table->row_bytes;
        void *rows = pages_map(2 * bytes);
        if (!rows)
            return NULL;
        memcpy(rows, table->rows, bytes);
        if (table->is_mapped)
            pages_unmap(table->rows, bytes);
        *table = (struct table){rows, table->row_bytes, 2 * table->capacity, table->count, true};
    }
    return (char *)table->rows + table->count++ * table->row_bytes;
}

/* The last row takes its place. */
static inline void table_remove(struct table *table, void *row)
{
    memmove(row, (char *)table->rows + --table->count * table->row_bytes, table->row_bytes);
}

#endif
