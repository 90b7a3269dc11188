/* R's dqrls, which lm and glm call: dqrdc2, and then the coefficients and residuals for each Y. */
#include "shim/blas/routines/internal.h"

/* It is never called. Other libraries have a dqrls with other arguments, and none has this too. */
static const struct kernel qrdc2_kernel = {.name = "qrdc2"};

enum { Y = 1, COEFFICIENTS = 3, RESIDUALS, QTY }; /* the problem's operands */

static struct view packed(const struct reader *reader, void *base, int64_t rows, int64_t columns)
{
    return (struct view){base, rows, columns, max_i64(1, rows), reader->element->bytes, false};
}

static void read_qrls(struct reader *reader, struct problem *problem)
{
    void *x = read_pointer(reader);
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    void *y = read_pointer(reader);
    const int64_t sides = problem->k = read_size(reader);
    problem->extras[TOL] = read_pointer(reader);
    problem->a = packed(reader, x, m, n);
    problem->writes_a = true;
    problem->operands[Y] = packed(reader, y, m, sides);
    for (size_t i = COEFFICIENTS; i <= QTY; i++) {
        problem->operands[i] =
            packed(reader, read_pointer(reader), i == COEFFICIENTS ? n : m, sides);
        problem->writes[i] = true;
    }
    problem->extras[RANK] = read_pointer(reader);
    problem->pivots = read_pointer(reader);
    problem->extras[QRAUX] = read_pointer(reader);
    problem->extras[NORMS] = read_pointer(reader);
    problem->flops =
        reader->bad ? 0
                    : add_u64(qr_flops(m, n), reflection_flops(m, min_i64(m, n),
                                                               2 * min_i64(sides, INT64_MAX / 2)));
}

static bool run_qrls(struct call *call, const struct problem *problem)
{
    /* With no tolerance, R can have a zero on its diagonal, at which the library stops halfway. */
    if (!(real_get(call->element, problem->extras[TOL], 0) > 0))
        return false;
    const struct view *operands = problem->operands;
    const struct view qty = operands[QTY], b = operands[COEFFICIENTS],
                      residuals = operands[RESIDUALS];
    const struct reflectors q = linpack_factor(call, problem);
    const struct span top = {0, integer_get(call, problem->extras[RANK], 0)};
    const struct span rest = span_between(top.count, qty.rows);
    clear_by_blocks(call, view_rows(b, span_between(top.count, b.rows)));
    if (top.count == 0) {
        copy_by_blocks(call, residuals, as_stored(operands[Y]));
        return true;
    }
    copy_by_blocks(call, qty, as_stored(operands[Y]));
    reflect_by_blocks(call, q, (struct reflection){'L', .is_adjoint = true}, qty);
    copy_by_blocks(call, view_rows(b, top), as_stored(view_rows(qty, top)));
    solve_triangular_by_blocks(call, (struct triangular){'L', 'U', 'N', 'N'},
                               view_part(problem->a, top, top), view_rows(b, top));
    clear_by_blocks(call, view_rows(residuals, top));
    copy_by_blocks(call, view_rows(residuals, rest), as_stored(view_rows(qty, rest)));
    reflect_by_blocks(call, q, (struct reflection){.side = 'L'}, residuals);
    return true;
}

DEFINE_ROUTINE(qrls, read_qrls, run_qrls,
               .signature = "X() M N Y() NRHS TOL B() RSD() QTY() RANK JPVT QRAUX WORK",
               .kernels = {LINPACK_QR_KERNELS, &qrdc2_kernel}, .is_lapack = true,
               .is_never_optimised = true, .kept_bytes = qr_kept_bytes);
