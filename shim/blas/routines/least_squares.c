#include "shim/blas/routines/internal.h"

#include <float.h>
#include <math.h>

bool system_scales_measure(struct call *call, const struct problem *problem, int64_t rows,
                           struct system_scales *scales)
{
    const double least = call->element->is_single ? FLT_MIN / FLT_EPSILON : DBL_MIN / DBL_EPSILON;
    const double in_a = largest_by_panels(call, problem->a);
    const double in_b = largest_by_panels(call, view_rows(problem->b, (struct span){0, rows}));
    *scales = (struct system_scales){scale_into(least, in_a), scale_into(least, in_b)};
    return in_a > 0 && isfinite(in_a) && isfinite(in_b);
}

void system_scales_undo(struct call *call, struct system_scales scales, struct view x)
{
    scale_by_blocks(call, scales.a, x);
    scale_by_blocks(call, 1 / scales.b, x);
}
