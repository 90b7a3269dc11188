#include "shim/blas/abi/internal.h"

#include <stdio.h>

/* The real routine, and what stands behind it. */
struct origin {
    const struct symbol *symbol;
    struct definition real;
    struct definition library; /* the same, unless `real` is a wrapper's */
    uint32_t integer_bytes;
    bool calls_by_name; /* the library's routine reaches its kernels through the loader */
};

void provider_keep(struct definition definition)
{
    struct object object;
    if (!definition.came_at_start && loader_object_at(definition.address, &object))
        loader_pin(object.path);
}

/* Whichever library has this kernel is the BLAS that does a routine's arithmetic. */
static const struct kernel product_kernel = {.name = "gemm"};

static struct symbol_name kernel_name(const struct symbol *symbol, const struct kernel *kernel,
                                      bool by_value)
{
    const struct element *element =
        kernel->is_always_real ? element_real(symbol->element) : symbol->element;
    struct symbol_name name;
    (void)snprintf(name.text, sizeof name.text, "%s%s%c%s%s%s", symbol->spelling.prefix,
                   by_value ? "cblas_" : "", element->letter,
                   element->is_complex && kernel->complex_name ? kernel->complex_name
                                                               : kernel->name,
                   by_value ? "" : "_", symbol->spelling.suffix);
    return name;
}

struct symbol_name symbol_respelled(const struct symbol *symbol, struct spelling spelling)
{
    return kernel_name(&(struct symbol){.element = symbol->element, .spelling = spelling},
                       &(struct kernel){.name = symbol->routine->name},
                       symbol->convention == CONVENTION_CBLAS);
}

bool provider_has_routine(const struct symbol *alias, struct definition definition)
{
    const struct symbol_name fortran =
        kernel_name(alias, &(struct kernel){.name = alias->routine->name}, false);
    const void *usual = scope_find_beside(definition, fortran.text).address;
    /* ACML, for one, has both names, and its dgemm takes numbers where dgemm_ takes addresses. */
    return usual && (usual == definition.address || blas_has_aliases(definition.address));
}

/* What a wrapper passes its calls on to. None if `definition` is not a wrapper's. */
static struct definition wrapped_by(struct definition definition, const char *name,
                                    struct spelling spelling)
{
    const struct definition next = scope_find_wrapped(definition.address, name);
    return next.address && !blas_names_itself(definition, spelling) ? next : (struct definition){0};
}

static struct definition behind_wrappers(struct definition definition, const char *name,
                                         struct spelling spelling)
{
    for (struct definition next; (next = wrapped_by(definition, name, spelling)).address;)
        definition = next;
    return definition;
}

static uint32_t integer_bytes_of(struct definition definition, const char *name,
                                 struct spelling spelling)
{
    const uint32_t own = blas_own_integer_bytes(definition, spelling);
    return own ? own : blas_integer_bytes(behind_wrappers(definition, name, spelling), spelling);
}

/* The large libraries reach their kernels directly, though other code of theirs uses the names. */
static bool calls_by_name(const struct symbol *symbol, struct definition library)
{
    if (!symbol->routine->is_lapack && symbol->convention != CONVENTION_CBLAS)
        return false;
    return symbol->routine->is_never_optimised || !blas_is_optimised(library, symbol->spelling);
}

/* The BLAS can read our sizes at either width, but LAPACK also has arrays of pivots. */
static bool is_usable(const struct origin *origin, const struct kernel *kernel,
                      struct definition found, const char *name)
{
    if (!found.address)
        return false;
    const uint32_t bytes = integer_bytes_of(found, name, origin->symbol->spelling);
    return bytes == origin->integer_bytes || (bytes == 0 && kernel->cblas_form);
}

/* The first of the routine's wrappers that wraps `name` too. */
static struct definition find_in_wrappers(const struct origin *origin, const char *name)
{
    const struct symbol *symbol = origin->symbol;
    struct definition found = {0};
    for (struct definition wrapper = origin->real;
         !found.address && wrapper.address && wrapper.address != origin->library.address;
         wrapper = wrapped_by(wrapper, symbol->name, symbol->spelling))
        found = scope_find_beside(wrapper, name);
    return found;
}

/* A wrapper that misses the whole call has to see its parts. Otherwise the library chooses. */
static struct definition find_kernel(const struct origin *origin, const struct kernel *kernel,
                                     bool by_value)
{
    const struct symbol_name name = kernel_name(origin->symbol, kernel, by_value);
    if (strcmp(name.text, origin->symbol->name) == 0 &&
        (!by_value || origin->real.address != origin->library.address))
        return origin->real;
    struct definition found = substitute_find(name.text);
    if (is_usable(origin, kernel, found, name.text))
        return found;
    found = find_in_wrappers(origin, name.text);
    if (is_usable(origin, kernel, found, name.text))
        return found;
    if (by_value)
        return (struct definition){0};
    if (origin->calls_by_name) {
        found = scope_find_called(origin->library.address, name.text);
        if (is_usable(origin, kernel, found, name.text))
            return found;
    }
    found = scope_find_near(origin->library, name.text);
    return is_usable(origin, kernel, found, name.text) ? found : (struct definition){0};
}

/* Blocks turn most of any routine's work into products, which a wrapper must not lose sight of. */
static bool wrappers_see_products(const struct origin *origin)
{
    const struct symbol *symbol = origin->symbol;
    const struct symbol_name fortran = kernel_name(symbol, &product_kernel, false);
    const struct symbol_name own =
        kernel_name(symbol, &product_kernel, symbol->convention == CONVENTION_CBLAS);
    for (struct definition wrapper = origin->real;
         wrapper.address && wrapper.address != origin->library.address;
         wrapper = wrapped_by(wrapper, symbol->name, symbol->spelling))
        if (!scope_find_beside(wrapper, own.text).address &&
            !scope_find_beside(wrapper, fortran.text).address)
            return false;
    return true;
}

/* Returns the library that does the products. */
static struct definition find_kernels(struct binding *binding, const struct origin *origin)
{
    const struct symbol *symbol = origin->symbol;
    struct definition blas = origin->library;
    binding->has_kernels = wrappers_see_products(origin);
    for (size_t i = 0; i < ROUTINE_KERNELS && symbol->routine->kernels[i]; i++) {
        const struct kernel *kernel = symbol->routine->kernels[i];
        struct definition found = {0};
        if (symbol->convention == CONVENTION_CBLAS && kernel->cblas_form)
            found = find_kernel(origin, kernel, true);
        const bool by_value = found.address != NULL;
        if (!by_value)
            found = find_kernel(origin, kernel, false);
        binding->kernels[i] = found.address;
        binding->kernels_by_value |= (unsigned)by_value << i;
        binding->has_kernels &= found.address != NULL;
        if (found.address)
            provider_keep(found);
        if (found.address && strcmp(kernel->name, product_kernel.name) == 0)
            blas = behind_wrappers(found, kernel_name(symbol, kernel, by_value).text,
                                   symbol->spelling);
    }
    return blas;
}

static void find_for(struct binding *binding, const struct symbol *symbol, struct definition real)
{
    binding->real = real.address;
    struct origin origin = {symbol, real, behind_wrappers(real, symbol->name, symbol->spelling),
                            .integer_bytes =
                                integer_bytes_of(real, symbol->name, symbol->spelling)};
    origin.calls_by_name = calls_by_name(symbol, origin.library);
    const struct definition blas = find_kernels(binding, &origin);
    provider_keep(blas);
    binding->probe = blas_probe(blas, symbol->spelling);
    binding->probe.identity.integer_bytes = origin.integer_bytes;
    binding->dialect.wide_integers = origin.integer_bytes == sizeof(int64_t);
    struct object object;
    if (loader_object_at(blas.address, &object))
        record_blas(&binding->probe.identity, object.path);
}

/* False if the option `blas` is not set, or its library can't stand in for this definition. */
static bool find_in_substitute(struct binding *binding, const struct symbol *symbol,
                               struct definition own)
{
    if (!substitute_is_loaded())
        return false;
    const struct spelling *spelling = substitute_spelling(
        symbol->spelling, integer_bytes_of(own, symbol->name, symbol->spelling));
    if (!spelling)
        return false;
    const struct symbol_name name = symbol_respelled(symbol, *spelling);
    const struct definition real = substitute_find(name.text);
    if (real.address)
        find_for(binding,
                 &(struct symbol){name.text, symbol->routine, symbol->element, symbol->convention,
                                  .spelling = *spelling},
                 real);
    return real.address != NULL;
}

void providers_find(struct binding *binding, const struct symbol *symbol, struct definition own)
{
    if (!find_in_substitute(binding, symbol, own))
        find_for(binding, symbol, own);
}
