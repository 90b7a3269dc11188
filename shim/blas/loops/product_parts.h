/* Parts of one step of a product, whose views are resident. */
#ifndef SPILLWAY_BLAS_LOOPS_PRODUCT_PARTS_H
#define SPILLWAY_BLAS_LOOPS_PRODUCT_PARTS_H

#include "shim/blas/loops/product.h"

/* What computes these rows and columns of C. */
struct product product_part(const struct product *step, struct span rows, struct span columns);

void product_multiply_part(struct call *call, const struct product *step, struct span rows,
                           struct span columns);

/*
 * The diagonal crosses a tile of a triangle in one square, which may be empty. This computes the
 * two full rectangles that lie beside and beyond that square, and returns the square.
 */
struct product product_multiply_beside_diagonal(struct call *call, const struct product *step);

#endif
