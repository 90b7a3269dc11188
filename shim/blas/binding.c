#include "shim/blas/binding.h"

#include "shim/record/record.h"
#include "shim/system/heap.h"
#include "shim/system/loader.h"
#include "shim/system/message.h"
#include "shim/system/pages.h"
#include "shim/system/visit.h"

#include <stdio.h>

enum { EXIT_SYMBOL_MISSING = 127 };

/* Routes are only ever added, so they are read without a lock. */
struct route {
    struct route *next;
    uintptr_t start; /* of the calling object */
    uintptr_t end;
    _Atomic uint64_t generation; /* when it was last known to hold */
    const struct binding *binding;
};

static _Atomic uint64_t generation;

void bindings_forget_callers(void)
{
    generation++;
}

static bool find_kernels(struct binding *binding, const struct symbol *symbol, void *library)
{
    static const char *const names[KERNEL_COUNT] = {"gemm",  "syrk",  "herk",  "trsm",  "laswp",
                                                    "getrf", "getrs", "getri", "trtri", "potrf"};
    for (unsigned kernel = 0; kernel < KERNEL_COUNT; kernel++) {
        if (!(symbol->routine->kernels & 1U << kernel))
            continue;
        const bool is_syrk = kernel == KERNEL_HERK && !symbol->element->is_complex;
        char name[48];
        (void)snprintf(name, sizeof name, "%s%c%s_%s", symbol->spelling.prefix,
                       symbol->element->letter, names[is_syrk ? KERNEL_SYRK : kernel],
                       symbol->spelling.suffix);
        binding->kernels[kernel] = loader_find_in(library, name);
        if (!binding->kernels[kernel])
            return false;
    }
    return true;
}

static struct binding bind(const struct symbol *symbol, any_function *real)
{
    char name[16];
    (void)snprintf(name, sizeof name, "%c%s", symbol->element->letter, symbol->routine->name);
    const bool is_intrinsic = symbol->convention == CONVENTION_GFORTRAN;
    struct binding binding = {
        .real = real,
        .routine = symbol->routine,
        .dialect = {.element = symbol->element, .by_value = symbol->convention == CONVENTION_CBLAS},
        .record_id = record_routine(is_intrinsic ? symbol->routine->name : name)};
    struct object provider;
    void *library = loader_object_at(real, &provider) ? loader_pin(&provider) : NULL;
    if (!library)
        return binding;
    binding.has_kernels = find_kernels(&binding, symbol, library);
    if (is_intrinsic) {
        binding.probe.identity =
            (struct blas_identity){"libgfortran", "", "", "serial", 1, sizeof(int64_t)};
        return binding;
    }
    binding.probe = blas_probe(library, symbol->spelling);
    binding.dialect.wide_integers = binding.probe.identity.integer_bytes == sizeof(int64_t);
    record_blas(&binding.probe.identity, provider.path);
    return binding;
}

static const struct binding *binding_to(const struct symbol *symbol, any_function *real,
                                        struct binding *spare)
{
    for (const struct route *route = symbol->routes; route; route = route->next)
        if (route->binding->real == real)
            return route->binding;
    struct binding *kept = heap.malloc(sizeof *kept);
    *(kept ? kept : spare) = bind(symbol, real);
    return kept ? kept : spare;
}

static void remember(struct symbol *symbol, const void *caller, const struct binding *binding,
                     uint64_t now)
{
    struct object object;
    if (!loader_object_at(caller, &object)) { /* generated code */
        object.start = round_down((uintptr_t)caller, page_bytes());
        object.end = object.start + page_bytes();
    }
    struct route *route = symbol->routes;
    while (route &&
           (route->start != object.start || route->end != object.end || route->binding != binding))
        route = route->next;
    if (route) {
        route->generation = now;
    } else if ((route = heap.malloc(sizeof *route)) != NULL) {
        *route = (struct route){symbol->routes, object.start, object.end, now, binding};
        while (!atomic_compare_exchange_weak(&symbol->routes, &route->next, route))
            ;
    }
}

static const struct binding *resolve(struct symbol *symbol, const void *caller,
                                     struct binding *spare)
{
    const uint64_t now = generation;
    bool for_everyone = false;
    any_function *real = loader_resolve(symbol->name, caller, &for_everyone);
    if (!real) {
        message("the program called %s, but has loaded no library that defines it. It probably "
                "tested for the symbol, and found ours. Fix: add a BLAS and LAPACK to LD_PRELOAD "
                "after libspillway.so, or run it without Spillway.",
                symbol->name);
        _exit(EXIT_SYMBOL_MISSING);
    }
    const struct binding *binding = binding_to(symbol, real, spare);
    if (binding != spare && for_everyone)
        symbol->for_everyone = binding;
    else if (binding != spare)
        remember(symbol, caller, binding, now);
    return binding;
}

const struct binding *binding_for_caller(struct symbol *symbol, const void *caller,
                                         struct binding *spare)
{
    const uint64_t now = generation;
    for (const struct route *route = symbol->routes; route; route = route->next)
        if ((uintptr_t)caller - route->start < route->end - route->start &&
            route->generation == now)
            return route->binding;
    const struct visit visit = visit_begin();
    const struct binding *binding = resolve(symbol, caller, spare);
    visit_end(visit);
    return binding;
}
