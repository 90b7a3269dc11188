#include "shim/blas/routines/internal.h"

uint64_t tall_form_kept_bytes(const struct problem *problem)
{
    const struct view a = problem->a, tall = tall_shape(a);
    return add_u64(reflectors_kept_bytes(tall),
                   a.is_staged && a.rows < a.columns ? view_column_bytes(tall) : 0);
}

bool tall_form_take(struct call *call, struct view a, bool is_copied, struct tall_form *form)
{
    *form = (struct tall_form){a, a, .is_transposed = a.rows < a.columns};
    if (form->is_transposed || is_copied)
        form->tall = temporary_take(call, tall_shape(a));
    return form->tall.base != NULL;
}

void tall_form_fill(struct call *call, const struct tall_form *form, double scale)
{
    if (form->tall.base != form->source.base)
        copy_by_blocks(call, form->tall,
                       (struct operand){form->source, form->is_transposed ? 'C' : 'N'});
    scale_by_blocks(call, scale, form->tall);
}
