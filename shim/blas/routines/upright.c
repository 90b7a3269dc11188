#include "shim/blas/routines/upright.h"

#include "shim/blas/loops/copies.h"

uint64_t upright_kept_bytes(const struct problem *problem)
{
    const struct view a = problem->a, tall = upright_shape(a);
    return add_u64(reflectors_kept_bytes(tall),
                   a.is_staged && a.rows < a.columns ? view_column_bytes(tall) : 0);
}

bool upright_take(struct call *call, struct view a, bool is_copied, struct upright *upright)
{
    *upright = (struct upright){a, a, .is_transposed = a.rows < a.columns};
    if (upright->is_transposed || is_copied)
        upright->tall = spare_take(call, upright_shape(a));
    return upright->tall.base != NULL;
}

void upright_fill(struct call *call, const struct upright *upright, double scale)
{
    if (upright->tall.base != upright->source.base)
        copy_by_blocks(call, upright->tall,
                       (struct operand){upright->source, upright->is_transposed ? 'C' : 'N'});
    scale_by_blocks(call, scale, upright->tall);
}
