#include "shim/blas/blas.h"

#include "shim/os/sandbox/sandbox.h"

#define DEFINE_COUNTED(its_name, PRECISIONS, NAMES, arguments, strings, sizes, form, flops)        \
    const struct counted_routine its_name##_counted = {                                            \
        {.name = #its_name, .is_only_counted = true}, sizes, FORM_##form, flops};
COUNTED_ROUTINES(DEFINE_COUNTED)

static uint64_t elements_in(enum matrix_form form, const struct call_shape *shape)
{
    switch (form) {
    case FORM_TRIANGLE:
        return mul_u64(shape->n, shape->n + 1) / 2;
    case FORM_BAND:
        return mul_u64(shape->m, add_u64(shape->k, 1));
    case FORM_SYSTEM:
        return mul_u64(shape->m, add_u64(shape->m, shape->n));
    default:
        return mul_u64(shape->m, shape->n);
    }
}

/* The library judges the arguments. A size that it will refuse counts as 0 here. */
static void measure(const struct binding *binding, const struct arguments *arguments,
                    struct call_shape *shape)
{
    const struct counted_routine *counted = (const struct counted_routine *)binding->routine;
    struct reader reader = reader_of(binding->dialect, arguments);
    for (const char *role = counted->sizes; *role; role++) {
        if (*role == '.') {
            read_pointer(&reader);
            continue;
        }
        const uint64_t size = (uint64_t)max_i64(read_integer(&reader), 0);
        shape->m = *role == 'm' || *role == 's' ? size : shape->m;
        shape->n = *role == 'n' || *role == 's' ? size : shape->n;
        shape->k += *role == 'k' || *role == 'u' ? size : 0;
    }
    const struct element *element = binding->dialect.element;
    const uint64_t elements = elements_in(counted->form, shape);
    shape->flops =
        mul_u64(elements, (uint64_t)counted->flops_per_element << 2 * element->is_complex);
    shape->operand_bytes = mul_u64(elements, element->bytes);
}

void counted_dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller,
                      const void *frame)
{
    const struct nesting outer = nesting_around(frame);
    struct binding fallback;
    const struct binding *binding = dispatch_binding(symbol, caller, outer, &fallback);
    if (is_inside(outer) || has_withdrawn()) {
        call_with(binding->real, arguments);
        return;
    }
    struct call_shape shape = {.routine = binding->record_id};
    if (binding->probe.identity.integer_bytes != 0)
        measure(binding, arguments, &shape);
    numpy_copies_forget();
    struct call_mark mark;
    record_call_begin(&mark, &shape, shape.operand_bytes < 32 * KIB);
    /* A driver's own products and solves can still be blocked. */
    nest(binding, INNER_PLANNED, frame);
    call_with(binding->real, arguments);
    nesting = (struct nesting){0};
    record_call_end(&mark, OUTCOME_COUNTED, NULL);
}
