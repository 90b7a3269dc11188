#include "shim/scalapack/internal.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_SYMBOL_MISSING = 127 };

struct search {
    struct definition real;
    char letter;
    bool lacks_any;
};

/* `preferred` if there is one, and otherwise the definition in the library or its dependencies. */
static void *choose(struct search *search, struct definition preferred, const char *name)
{
    const struct definition found =
        preferred.address ? preferred : scope_find_near(search->real, name);
    if (found.address)
        provider_keep(found);
    search->lacks_any |= found.address == NULL;
    return found.address;
}

/* The library's own calls may go to another BLACS or MPI than the one that it was linked with. */
static void *find(struct search *search, const char *name)
{
    return choose(search, scope_find_called(search->real.address, name), name);
}

/* A wrapper of a routine that we export would lead back to us, so those are the library's own. */
static void *find_kernel(struct search *search, const char *stem, bool is_exported)
{
    char name[16];
    (void)snprintf(name, sizeof name, "p%c%s_", search->letter, stem);
    return is_exported ? choose(search, (struct definition){0}, name) : find(search, name);
}

/* The library never translates ranks, so that comes from wherever its groups do. */
static void find_mpi(struct search *search, struct library *library)
{
    const char *const name = "MPI_Group_translate_ranks";
    library->group_of = find(search, "MPI_Comm_group");
    library->free_group = find(search, "MPI_Group_free");
    const struct definition groups = {.address = library->group_of};
    library->translate =
        choose(search, groups.address ? scope_find_beside(groups, name) : groups, name);
}

/* ICEIL divides and rounds up. With 64-bit integers it would see the dividend's upper half too. */
static bool has_narrow_integers(int (*ceiling)(const int64_t *, const int64_t *))
{
    const int64_t dividend = (INT64_C(1) << 32) + 6;
    const int64_t divisor = 2;
    return ceiling(&dividend, &divisor) == 3;
}

static struct library bind(const struct library_symbol *symbol, struct definition real)
{
    char name[16];
    (void)snprintf(name, sizeof name, "%.*s", (int)strlen(symbol->name) - 1, symbol->name);
    provider_keep(real);
    struct search search = {real, symbol->element->letter, false};
    struct library library = {.real = real.address,
                              .element = symbol->element,
                              .record_id = record_routine(name),
                              .obstacle = OUTCOME_BLOCKED};
    library.getrf = find_kernel(&search, "getrf", true);
    library.potrf = find_kernel(&search, "potrf", true);
    library.gemm = find_kernel(&search, "gemm", false);
    library.trsm = find_kernel(&search, "trsm", false);
    library.herk = find_kernel(&search, symbol->element->is_complex ? "herk" : "syrk", false);
    library.swap = find_kernel(&search, "swap", false);
    library.grid_info = find(&search, "Cblacs_gridinfo");
    library.least = find(&search, "Cigamn2d");
    library.greatest = find(&search, "Cigamx2d");
    library.get = find(&search, "Cblacs_get");
    library.communicator = find(&search, "Cblacs2sys_handle");
    find_mpi(&search, &library);
    void *const ceiling = scope_find_near(real, "iceil_").address;
    if (ceiling && !has_narrow_integers(ceiling))
        library.obstacle = OUTCOME_UNKNOWN_INTEGERS;
    else if (!ceiling || search.lacks_any)
        library.obstacle = OUTCOME_MISSING_KERNEL;
    return library;
}

static const struct library *resolve(struct library_symbol *symbol, const void *caller,
                                     struct library *fallback)
{
    enum audience audience = AUDIENCE_CALLER;
    const struct definition real = scope_resolve(symbol->name, caller, &audience);
    if (!real.address) {
        message("the program called %s, but has loaded no library that defines it. "
                "Fix: add ScaLAPACK to LD_PRELOAD after libspillway.so.",
                symbol->name);
        _exit(EXIT_SYMBOL_MISSING);
    }
    *fallback = bind(symbol, real);
    struct library *kept = audience == AUDIENCE_EVERYONE ? heap.malloc(sizeof *kept) : NULL;
    if (kept) {
        *kept = *fallback;
        symbol->for_everyone = kept;
    }
    return fallback;
}

const struct library *library_for_caller(struct library_symbol *symbol, const void *caller,
                                         struct library *fallback)
{
    const struct library *library = symbol->for_everyone;
    if (library)
        return library;
    const struct reentry_guard guard = reentry_guard_begin();
    library = resolve(symbol, caller, fallback);
    reentry_guard_end(guard);
    return library;
}
