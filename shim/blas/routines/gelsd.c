/*
 * Least squares for an A of any rank. QR reduces it to a square problem with the same singular
 * values, which the library's own gelsd solves in memory.
 */
#include "shim/blas/routines/internal.h"

static const struct kernel gelsd_kernel = {.name = "gelsd"};

enum { S, RCOND, FOUND_RANK }; /* the problem's extras */

/* The documented length of WORK. The solver halves a problem until its parts are of order 25. */
static int64_t safe_length(const struct problem *problem, bool is_complex)
{
    const int64_t shorter = min_i64(problem->m, problem->n),
                  longer = max_i64(problem->m, problem->n);
    const int64_t levels = 64 - __builtin_clzll((uint64_t)shorter / 26 + 1);
    const int64_t sides = min_i64(problem->k, INT64_MAX / 2);
    return work_length(0, sides + (is_complex ? 2 : 62 + 8 * levels),
                       min_i64(longer, INT64_MAX / 2) + (is_complex ? 0 : 26 * 26), shorter);
}

static void read_gelsd(struct reader *reader, struct problem *problem)
{
    read_least_squares(reader, problem);
    for (size_t i = S; i <= FOUND_RANK; i++)
        problem->extras[i] = read_pointer(reader);
    const int64_t shorter = reader->bad ? 0 : min_i64(problem->m, problem->n);
    read_work(reader, problem, WORK_ELEMENTS, work_length(0, 2, 0, shorter));
    problem->work[WORK_ELEMENTS].safe_length =
        reader->bad ? 0 : safe_length(problem, reader->element->is_complex);
    if (reader->element->is_complex) /* RWORK and IWORK have no length among the arguments */
        problem->work[WORK_REALS].base = read_pointer(reader);
    problem->work[WORK_INTEGERS].base = read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->flops = add_u64(problem->flops, volume(shorter, shorter, shorter) / 3 * 8);
}

/* The square problem's right-hand sides, and then its matrix. */
static struct view square_problem_shape(const struct problem *problem)
{
    const int64_t order = min_i64(problem->m, problem->n);
    return (struct view){
        .rows = order, .columns = problem->k + order, .element_bytes = problem->a.element_bytes};
}

/* The library's solver takes as much of WORK again as the right-hand sides do. */
static uint64_t gelsd_kept_bytes(const struct problem *problem)
{
    struct view shape = square_problem_shape(problem);
    shape.columns += problem->k;
    return problem->a.is_staged || problem->b.is_staged
               ? add_u64(own_matrix_bytes(shape), tall_form_kept_bytes(problem))
               : 0;
}

/* Solves `matrix`*X = B in place of B, where only the matrix's upper triangle may count. */
static void solve_square(struct call *call, const struct problem *problem, struct operand matrix,
                         bool is_triangle, struct view temporary)
{
    const int64_t order = temporary.rows;
    const struct view top = view_rows(problem->b, (struct span){0, order});
    kept_lease(call, temporary, taller_staged(matrix.stored, top));
    const struct view kept = resident(call, temporary, USE_KEPT);
    struct view b = view_columns(kept, (struct span){0, top.columns});
    struct view a = view_columns(kept, (struct span){top.columns, order});
    copy_streamed(call, b, as_stored(top));
    copy_streamed(call, a, matrix);
    if (is_triangle)
        entries_clear_outside(call, matrix.flag == 'N' ? 'U' : 'L', a);
    void *const *extras = problem->extras;
    const struct work_array *work = problem->work;
    void *integers = work[WORK_INTEGERS].base;
    const bool is_complex = call->element->is_complex;
    kernel_run(call, &gelsd_kernel,
               ARGUMENTS(&a.rows, &a.columns, &b.columns, a.base, &a.leading, b.base, &b.leading,
                         extras[S], extras[RCOND], extras[FOUND_RANK], work[WORK_ELEMENTS].base,
                         WORD(&work[WORK_ELEMENTS].length),
                         is_complex ? work[WORK_REALS].base : integers,
                         is_complex ? integers : problem->info, problem->info));
    call_advance(call, volume(order, order, order) / 3 * 8);
    copy_by_blocks(call, top, as_stored(b));
    kept_release(call);
}

static void solve(struct call *call, const struct problem *problem, const struct tall_form *form,
                  void *tau, struct view temporary)
{
    const struct view tall = form->tall, b = problem->b;
    if (tall.rows == tall.columns) {
        solve_square(call, problem, as_stored(tall), false, temporary);
        return;
    }
    const struct reflectors q = qr_factor(call, tall, tau);
    const struct view r = view_rows(tall, (struct span){0, tall.columns});
    if (!form->is_transposed)
        reflect_by_blocks(call, q, (struct reflection){'L', .is_adjoint = true}, b);
    solve_square(call, problem, (struct operand){r, form->is_transposed ? 'C' : 'N'}, true,
                 temporary);
    if (form->is_transposed) {
        clear_by_blocks(call, view_rows(b, span_between(tall.columns, b.rows)));
        reflect_by_blocks(call, q, (struct reflection){.side = 'L'}, b);
    }
}

static bool run_gelsd(struct call *call, const struct problem *problem)
{
    struct system_scales scales;
    struct tall_form form;
    if (!system_scales_measure(call, problem, problem->m, &scales) ||
        !tall_form_take(call, problem->a, false, &form))
        return false;
    const struct view shape = square_problem_shape(problem);
    const struct view temporary = temporary_take(call, shape);
    const struct view tau = temporary_take(call, view_columns(shape, (struct span){0, 1}));
    const bool can_run = temporary.base && tau.base;
    if (can_run) {
        reflectors_reserve(call);
        tall_form_fill(call, &form, scales.a);
        scale_by_blocks(call, scales.b, view_rows(problem->b, (struct span){0, problem->m}));
        solve(call, problem, &form, tau.base, temporary);
        system_scales_undo(call, scales, view_rows(problem->b, (struct span){0, problem->n}));
        kernel_scale_reals(call, 1 / scales.a, problem->extras[S], shape.rows);
    }
    temporaries_release(call);
    return can_run;
}

DEFINE_ROUTINE(gelsd, read_gelsd, run_gelsd,
               .signature = "M N NRHS A LDA B LDB S RCOND RANK WORK LWORK [RWORK] IWORK INFO",
               .kernels = {QR_KERNELS, &gelsd_kernel, &real_scal_kernel}, .is_lapack = true,
               .is_never_optimised = true, .kept_bytes = gelsd_kept_bytes);
