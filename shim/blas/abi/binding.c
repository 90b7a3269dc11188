#include "shim/blas/abi/internal.h"

#include "shim/os/sandbox/sandbox.h"
#include "shim/os/threads/threads.h"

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

const struct blas_probe intrinsic_probe = {{"libgfortran", "", "", "serial", 1, sizeof(int64_t)},
                                           .usual_threads = 1};

static _Atomic uint64_t generation;

void bindings_forget_callers(void)
{
    generation++;
}

/* Guarded by loader_exclusively(). */
static struct symbol *provisional;
static _Atomic uint64_t openings;

/* Other routes stand, since finding one again may wait for the dlopen() that is about to begin. */
static void withdraw_provisional(void *unused)
{
    (void)unused;
    openings++;
    if (provisional)
        generation++;
    for (; provisional; provisional = provisional->next_provisional)
        provisional->for_everyone = NULL;
}

void bindings_expect_callers(void)
{
    loader_exclusively(withdraw_provisional, NULL);
}

struct offer {
    struct symbol *symbol;
    const struct binding *binding;
    uint64_t openings; /* when the callers were looked at */
};

static void offer_provisional(void *argument)
{
    const struct offer *offer = argument;
    if (offer->openings != openings || offer->symbol->for_everyone)
        return;
    offer->symbol->for_everyone = offer->binding;
    offer->symbol->next_provisional = provisional;
    provisional = offer->symbol;
}

static struct binding bind(const struct symbol *symbol, struct definition real)
{
    char name[16];
    (void)snprintf(name, sizeof name, "%c%s", symbol->element->letter, symbol->routine->name);
    const bool is_intrinsic = symbol->convention == CONVENTION_GFORTRAN;
    struct binding binding = {
        .real = real.address,
        .own = real.address,
        .routine = symbol->routine,
        .dialect = {.element = symbol->element, .by_value = symbol->convention == CONVENTION_CBLAS},
    };
    if (has_withdrawn()) /* its calls are only forwarded */
        return binding;
    if (symbol->routine->measure ||
        symbol->routine->is_only_counted) /* the others are not recorded */
        binding.record_id = record_routine(is_intrinsic ? symbol->routine->name : name);
    provider_keep(real);
    if (is_intrinsic) {
        binding.has_kernels = true;
        binding.probe = intrinsic_probe;
    } else {
        providers_find(&binding, symbol, real);
    }
    return binding;
}

static const struct binding *binding_to(const struct symbol *symbol, struct definition real,
                                        struct binding *fallback)
{
    for (const struct route *route = symbol->routes; route; route = route->next)
        if (route->binding->own == real.address)
            return route->binding;
    struct binding *kept = heap.malloc(sizeof *kept);
    *(kept ? kept : fallback) = bind(symbol, real);
    return kept ? kept : fallback;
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
                                     struct binding *fallback)
{
    const uint64_t now = generation;
    const uint64_t openings_so_far = openings;
    substitute_load(); /* a library's constructor may call before ours has run */
    enum audience audience = AUDIENCE_EVERYONE;
    struct definition real = {.address = symbol->definition};
    if (!real.address)
        real = scope_resolve(symbol->name, caller, &audience);
    if (!real.address) {
        message("the program called %s, but has loaded no library that defines it. "
                "Fix: add a BLAS and LAPACK to LD_PRELOAD after libspillway.so.",
                symbol->name);
        _exit(EXIT_SYMBOL_MISSING);
    }
    const struct binding *binding = binding_to(symbol, real, fallback);
    if (binding == fallback)
        return binding;
    if (audience == AUDIENCE_EVERYONE)
        symbol->for_everyone = binding;
    else
        remember(symbol, caller, binding, now);
    if (audience == AUDIENCE_PRESENT)
        loader_exclusively(offer_provisional, &(struct offer){symbol, binding, openings_so_far});
    return binding;
}

const struct binding *binding_for_caller(struct symbol *symbol, const void *caller,
                                         struct binding *fallback)
{
    const uint64_t now = generation;
    for (const struct route *route = symbol->routes; route; route = route->next)
        if ((uintptr_t)caller - route->start < route->end - route->start &&
            route->generation == now)
            return route->binding;
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    const struct binding *binding = resolve(symbol, caller, fallback);
    reentry_guard_end(guard);
    signal_hold_end();
    return binding;
}
