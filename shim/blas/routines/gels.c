/* Least squares, or the least solution, for an A of full rank. A wide A's LQ is the QR of A'. */
#include "shim/blas/routines/internal.h"

static void read_gels(struct reader *reader, struct problem *problem)
{
    problem->transpose_a = read_adjoint(reader);
    read_least_squares(reader, problem);
    const int64_t shorter = min_i64(problem->m, problem->n);
    read_work(reader, problem, WORK_ELEMENTS,
              reader->bad ? 1 : work_length(0, 1, max_i64(shorter, problem->k), shorter));
    problem->info = read_pointer(reader);
}

/* With tall = Q*R, solves tall*X = B as nearly as can be, or else tall'*X = B by the least X. */
static void solve(struct call *call, struct reflectors q, bool is_overdetermined, struct view b)
{
    const struct span top = {0, q.v.columns};
    if (is_overdetermined)
        reflect_by_blocks(call, q, (struct reflection){'L', .is_adjoint = true}, b);
    solve_triangular_by_blocks(call,
                               (struct triangular){'L', 'U', is_overdetermined ? 'N' : 'C', 'N'},
                               view_rows(q.v, top), view_rows(b, top));
    if (is_overdetermined)
        return;
    clear_by_blocks(call, view_rows(b, span_between(top.count, b.rows)));
    reflect_by_blocks(call, q, (struct reflection){.side = 'L'}, b);
}

static bool run_gels(struct call *call, const struct problem *problem)
{
    const bool is_plain = problem->transpose_a == 'N';
    const struct span given = {0, is_plain ? problem->m : problem->n};
    const struct span solved = {0, is_plain ? problem->n : problem->m};
    struct system_scales scales;
    struct tall_form form;
    if (!system_scales_measure(call, problem, given.count, &scales) ||
        !tall_form_take(call, problem->a, false, &form))
        return false;
    reflectors_reserve(call);
    tall_form_fill(call, &form, scales.a);
    scale_by_blocks(call, scales.b, view_rows(problem->b, given));
    const struct reflectors q = qr_factor(call, form.tall, problem->work[WORK_ELEMENTS].base);
    const int64_t info = entries_find_zero_on_diagonal(call, q.v);
    if (info == 0) {
        solve(call, q, is_plain != form.is_transposed, problem->b);
        system_scales_undo(call, scales, view_rows(problem->b, solved));
    }
    if (form.is_transposed)
        copy_by_blocks(call, problem->a, (struct operand){form.tall, 'C'});
    temporaries_release(call);
    integer_set(call, problem->info, 0, info);
    return true;
}

DEFINE_ROUTINE(gels, read_gels, run_gels, .signature = "TRANS M N NRHS A LDA B LDB WORK LWORK INFO",
               .kernels = {QR_KERNELS}, .is_lapack = true, .is_never_optimised = true,
               .kept_bytes = tall_form_kept_bytes);
