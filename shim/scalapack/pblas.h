/* The real library's routines. All are collective, and do nothing for an empty operand. */
#ifndef SPILLWAY_SCALAPACK_PBLAS_H
#define SPILLWAY_SCALAPACK_PBLAS_H

#include "shim/scalapack/team.h"

/* C := C - A*B, where a flag of 'C' conjugates and transposes its operand, and 'N' does not */
void pblas_subtract(struct team *team, char flag_a, struct part a, char flag_b, struct part b,
                    struct part c);

/* One triangle of C := C - A*A', or with a flag of 'C', C - A'*A */
void pblas_subtract_square(struct team *team, char uplo, char flag, struct part a, struct part c);

/* B := inverse(A)*B, or B*inverse(A). `flags` are the side, uplo, transpose and diagonal. */
void pblas_solve(struct team *team, const char flags[4], struct part a, struct part b);

/* Swaps two rows, in the columns of `a`. */
void pblas_swap_rows(const struct team *team, struct part a, int64_t row, int64_t other_row);

/* Both return INFO. The pivots are tied to the whole of `a.matrix`. */
int pblas_lu(struct team *team, struct part a, int *pivots);
int pblas_cholesky(struct team *team, char uplo, struct part a);

#endif
