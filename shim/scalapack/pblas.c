#include "shim/scalapack/internal.h"

#define FLAG_LENGTH ((void *)1) /* Fortran expects one for each flag, after the other arguments */

/* A part, as the library takes it. */
struct passed {
    int rows, columns;
    void *base;
    int first_row, first_column;
    struct descriptor_fields fields;
};

#define SUBMATRIX(passed)                                                                          \
    (passed).base, &(passed).first_row, &(passed).first_column, &(passed).fields

static struct passed pass(struct part part)
{
    return (struct passed){(int)part.rows.count,        (int)part.columns.count,
                           part.matrix->local.base,     (int)part.rows.first + 1,
                           (int)part.columns.first + 1, matrix_describe(part.matrix)};
}

static bool is_empty(struct part part)
{
    return part.rows.count == 0 || part.columns.count == 0;
}

static void run_routine(any_function *routine, const struct arguments *arguments)
{
    opening_begin(OPENING_FOR_LIBRARY);
    call_with(routine, arguments);
    opening_end();
}

void pblas_subtract(struct team *team, char flag_a, struct part a, char flag_b, struct part b,
                    struct part c)
{
    if (is_empty(a) || is_empty(c))
        return;
    struct element element = *team->library->element;
    struct passed left = pass(a), right = pass(b), result = pass(c);
    int depth = flag_a == 'N' ? left.columns : left.rows;
    run_routine(team->library->gemm,
                ARGUMENTS(&flag_a, &flag_b, &result.rows, &result.columns, &depth,
                          &element.minus_one, SUBMATRIX(left), SUBMATRIX(right), &element.one,
                          SUBMATRIX(result), FLAG_LENGTH, FLAG_LENGTH));
    call_advance(&team->call, volume(2 * c.rows.count, c.columns.count, depth));
}

void pblas_subtract_square(struct team *team, char uplo, char flag, struct part a, struct part c)
{
    if (is_empty(a))
        return;
    struct element element = *team->library->element;
    struct passed factor = pass(a), result = pass(c);
    int depth = flag == 'N' ? factor.columns : factor.rows;
    run_routine(team->library->herk,
                ARGUMENTS(&uplo, &flag, &result.rows, &depth, &element.minus_one, SUBMATRIX(factor),
                          &element.one, SUBMATRIX(result), FLAG_LENGTH, FLAG_LENGTH));
    call_advance(&team->call, volume(result.rows, result.rows, depth));
}

void pblas_solve(struct team *team, const char flags[4], struct part a, struct part b)
{
    if (is_empty(b))
        return;
    struct element element = *team->library->element;
    struct passed triangle = pass(a), result = pass(b);
    char side = flags[0], uplo = flags[1], transpose = flags[2], diagonal = flags[3];
    run_routine(team->library->trsm,
                ARGUMENTS(&side, &uplo, &transpose, &diagonal, &result.rows, &result.columns,
                          &element.one, SUBMATRIX(triangle), SUBMATRIX(result), FLAG_LENGTH,
                          FLAG_LENGTH, FLAG_LENGTH, FLAG_LENGTH));
    call_advance(&team->call, volume(result.rows, result.columns, triangle.rows));
}

/* A vector whose increment is the matrix's height is a row. */
void pblas_swap_rows(const struct team *team, struct part a, int64_t row, int64_t other_row)
{
    if (is_empty(a) || row == other_row)
        return;
    struct passed one = pass(a), other = one;
    one.first_row = (int)row + 1;
    other.first_row = (int)other_row + 1;
    run_routine(team->library->swap, ARGUMENTS(&one.columns, SUBMATRIX(one), &one.fields.rows,
                                               SUBMATRIX(other), &other.fields.rows));
}

int pblas_lu(struct team *team, struct part a, int *pivots)
{
    struct passed matrix = pass(a);
    int info = 0;
    run_routine(team->library->getrf,
                ARGUMENTS(&matrix.rows, &matrix.columns, SUBMATRIX(matrix), pivots, &info));
    call_advance(&team->call, lu_flops(matrix.rows, matrix.columns));
    return info;
}

int pblas_cholesky(struct team *team, char uplo, struct part a)
{
    struct passed matrix = pass(a);
    int info = 0;
    run_routine(team->library->potrf,
                ARGUMENTS(&uplo, &matrix.rows, SUBMATRIX(matrix), &info, FLAG_LENGTH));
    call_advance(&team->call, volume(matrix.rows, matrix.rows, matrix.rows) / 3);
    return info;
}
