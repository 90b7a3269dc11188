#include "shim/blas/loops/loops.h"

struct product product_part(const struct product *step, struct span rows, struct span columns)
{
    const struct span depth = {0, operand_columns(step->a)};
    struct product part = *step;
    part.a = operand_part(step->a, rows, depth);
    part.b = operand_part(step->b, depth, columns);
    part.c = view_part(step->c, rows, columns);
    return part;
}

void product_multiply_part(struct call *call, const struct product *step, struct span rows,
                           struct span columns)
{
    const struct product part = product_part(step, rows, columns);
    kernel_multiply(call, &part.alpha, part.a, part.b, &part.beta, part.c);
}

struct product product_multiply_beside_diagonal(struct call *call, const struct product *step)
{
    const struct view c = step->c;
    const struct span all_rows = {0, c.rows};
    const struct span band = {step->diagonal_row, c.columns};
    const struct span rows = span_common(all_rows, band);
    const struct span columns = {rows.first - step->diagonal_row, rows.count};
    const bool lower = step->uplo == 'L';
    if (rows.count > 0)
        product_multiply_part(call, step, rows,
                              lower ? span_between(0, columns.first)
                                    : span_between(span_end(columns), c.columns));
    product_multiply_part(call, step,
                          span_common(all_rows, lower ? span_between(span_end(band), c.rows)
                                                      : span_between(0, band.first)),
                          (struct span){0, c.columns});
    return product_part(step, rows, columns);
}
