#include "shim/blas/routines/internal.h"

/* The square problem's right-hand sides, and then its matrix. */
static struct view square_problem_shape(const struct problem *problem)
{
    const int64_t order = min_i64(problem->m, problem->n);
    return (struct view){
        .rows = order, .columns = problem->k + order, .element_bytes = problem->a.element_bytes};
}

/* The library's solver takes as much of WORK again as the right-hand sides do. */
uint64_t square_problem_kept_bytes(const struct problem *problem)
{
    struct view shape = square_problem_shape(problem);
    shape.columns += problem->k;
    return problem->a.is_staged || problem->b.is_staged
               ? add_u64(own_matrix_bytes(shape), tall_form_kept_bytes(problem))
               : 0;
}

struct reduction {
    const struct problem *problem;
    const struct square_solver *solver;
    struct tall_form form;
    struct view temporary;
    void *tau;
};

/* Solves `matrix`*X = B in place of B, where only the matrix's upper triangle may count. */
static void solve_square(struct call *call, const struct reduction *reduction,
                         struct operand matrix, bool is_triangle)
{
    const struct problem *problem = reduction->problem;
    const struct span all = {0, reduction->temporary.rows};
    const struct view top = view_rows(problem->b, all);
    kept_lease(call, reduction->temporary, taller_staged(matrix.stored, top));
    const struct view kept = resident(call, reduction->temporary, USE_KEPT);
    const struct view b = view_columns(kept, (struct span){0, top.columns});
    const struct view a = view_columns(kept, (struct span){top.columns, all.count});
    copy_streamed(call, b, as_stored(top));
    copy_streamed(call, a, matrix);
    if (is_triangle)
        entries_clear_outside(call, matrix.flag == 'N' ? 'U' : 'L', a);
    reduction->solver->solve(call, problem, a, b);
    call_advance(call, volume(a.rows, a.rows, a.rows) / 3 * 8);
    copy_by_blocks(call, top, as_stored(b));
    if (reduction->solver->leaves_result_in_a)
        copy_by_blocks(call, view_part(problem->a, all, all), as_stored(a));
    kept_release(call);
}

static void solve(struct call *call, const struct reduction *reduction)
{
    const struct view tall = reduction->form.tall, a = reduction->problem->a,
                      b = reduction->problem->b;
    const bool is_wide = reduction->form.is_transposed;
    if (tall.rows == tall.columns) {
        solve_square(call, reduction, as_stored(tall), false);
        return;
    }
    const struct reflectors q = qr_factor(call, tall, reduction->tau);
    const struct view r = view_rows(tall, (struct span){0, tall.columns});
    if (!is_wide)
        reflect_by_blocks(call, q, (struct reflection){'L', .is_adjoint = true}, b);
    solve_square(call, reduction, (struct operand){r, is_wide ? 'C' : 'N'}, true);
    if (!is_wide)
        return;
    const struct span rest = span_between(tall.columns, tall.rows);
    clear_by_blocks(call, view_rows(b, rest));
    reflect_by_blocks(call, q, (struct reflection){.side = 'L'}, b);
    if (reduction->solver->leaves_result_in_a) {
        clear_by_blocks(call, view_columns(a, rest));
        reflect_by_blocks(call, q, (struct reflection){'R', .is_adjoint = true}, a);
    }
}

bool square_problem_run(struct call *call, const struct problem *problem,
                        const struct square_solver *solver)
{
    struct system_scales scales;
    struct reduction reduction = {problem, .solver = solver};
    if (!system_scales_measure(call, problem, problem->m, &scales) ||
        (scales.a != 1 && !solver->values) ||
        !tall_form_take(call, problem->a, false, &reduction.form))
        return false;
    const struct view shape = square_problem_shape(problem);
    reduction.temporary = temporary_take(call, shape);
    reduction.tau = temporary_take(call, view_columns(shape, (struct span){0, 1})).base;
    const bool can_run =
        reduction.temporary.base && reduction.tau &&
        (!solver->orders_columns || column_order_make(call, problem, reduction.tau));
    if (can_run) {
        reflectors_reserve(call);
        tall_form_fill(call, &reduction.form, scales.a);
        scale_by_blocks(call, scales.b, view_rows(problem->b, (struct span){0, problem->m}));
        solve(call, &reduction);
        system_scales_undo(call, scales, view_rows(problem->b, (struct span){0, problem->n}));
        kernel_scale_reals(call, 1 / scales.a, solver->values, shape.rows);
    }
    temporaries_release(call);
    return can_run;
}
