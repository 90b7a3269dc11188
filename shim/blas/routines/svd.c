#include "shim/blas/routines/internal.h"

#include <math.h>

const struct kernel gebrd_kernel = {.name = "gebrd"};
const struct kernel bdsdc_kernel = {"bdsdc", .is_always_real = true};
const struct kernel bdsqr_kernel = {"bdsqr", .is_always_real = true};
const struct kernel real_laset_kernel = {"laset", .is_always_real = true};

/* The columns of the small arrays. The integers are 8 of 64 bits for each row, in any precision. */
enum {
    TAU_Q,
    TAU_F,
    TAU_P,
    DIAGONAL,
    BESIDE,
    DIAGONAL_COPY,
    BESIDE_COPY,
    INTEGERS,
    SMALL_COLUMNS = INTEGERS + 16
};
/* With this many beside R, gebrd runs at its best. */
enum { GEBRD_WORK_COLUMNS = 64, SOLVER_WORK_COLUMNS = 4 };

enum { SMALL, SQUARE, TURNED, REALS, TEMPORARIES };

struct decomposition {
    struct tall_form form;
    int64_t order;
    bool keeps_small_values;
    struct view left, right; /* where the vectors of `tall` go */
    /* SQUARE gets F's reflectors, and TURNED P's. REALS has X, Y' and the solver's workspace. */
    struct view temporaries[TEMPORARIES];
};

static struct view square_shape(struct view a)
{
    const int64_t order = min_i64(a.rows, a.columns);
    return (struct view){
        .rows = order, .columns = order + GEBRD_WORK_COLUMNS, .element_bytes = a.element_bytes};
}

uint64_t svd_kept_bytes(const struct problem *problem)
{
    return problem->a.is_staged
               ? add_u64(own_matrix_bytes(square_shape(problem->a)), tall_form_kept_bytes(problem))
               : 0;
}

static bool has_vectors(const struct decomposition *svd)
{
    return !view_is_empty(svd->left) || !view_is_empty(svd->right);
}

static void *small_array(const struct decomposition *svd, int64_t column)
{
    return view_at(svd->temporaries[SMALL], 0, column);
}

static struct view nth_square(struct view temporary, int64_t index)
{
    return view_columns(temporary, (struct span){index * temporary.rows, temporary.rows});
}

static bool take_temporaries(struct call *call, struct decomposition *svd)
{
    const int64_t order = svd->order;
    const uint32_t bytes = call->element->bytes;
    const struct view shapes[TEMPORARIES] = {
        [SMALL] = {.rows = order, .columns = SMALL_COLUMNS, .element_bytes = bytes},
        [SQUARE] = square_shape(svd->form.tall),
        [TURNED] = {.rows = order,
                    .columns = view_is_empty(svd->right) ? 0 : order,
                    .element_bytes = bytes},
        [REALS] = {.rows = order,
                   .columns = (has_vectors(svd) ? 5 * order : 0) + SOLVER_WORK_COLUMNS,
                   .element_bytes = element_real(call->element)->bytes}};
    bool has_all = true;
    for (size_t i = 0; has_all && i < TEMPORARIES; i++) {
        svd->temporaries[i] = temporary_take(call, shapes[i]);
        has_all = svd->temporaries[i].base != NULL;
    }
    return has_all;
}

/* R = F*B*P'. P's reflectors come out in rows, so they are turned to lie as F's do. */
static void bidiagonalise(struct call *call, const struct decomposition *svd)
{
    const struct view tall = svd->form.tall, square = nth_square(svd->temporaries[SQUARE], 0);
    const struct view source = view_rows(tall, (struct span){0, svd->order});
    kept_lease(call, svd->temporaries[SQUARE], source);
    const struct view kept = resident(call, svd->temporaries[SQUARE], USE_KEPT);
    struct view r = nth_square(kept, 0);
    copy_streamed(call, r, as_stored(source));
    if (tall.rows > tall.columns)
        entries_clear_outside(call, 'U', r);
    kernel_run(call, &gebrd_kernel,
               ARGUMENTS(&r.rows, &r.columns, r.base, &r.leading, small_array(svd, DIAGONAL),
                         small_array(svd, BESIDE), small_array(svd, TAU_F), small_array(svd, TAU_P),
                         view_at(kept, 0, r.columns), INTEGER(GEBRD_WORK_COLUMNS * r.rows),
                         INTEGER(0)));
    call_advance(call, volume(r.rows, r.rows, r.rows) / 3 * 8);
    if (!view_is_empty(svd->left) && r.base != square.base)
        copy_triangle_by_blocks(call, 'L', square, r);
    if (!view_is_empty(svd->right))
        copy_by_blocks(call, svd->temporaries[TURNED], (struct operand){r, 'C'});
    kept_release(call);
}

/* The solvers overwrite B, so each gets a copy, with the diagonal where S goes. */
static void *copy_bidiagonal(struct call *call, const struct decomposition *svd, void *values)
{
    entries_copy_reals(call, values, small_array(svd, DIAGONAL), svd->order);
    entries_copy_reals(call, small_array(svd, BESIDE_COPY), small_array(svd, BESIDE),
                       svd->order - 1);
    return small_array(svd, BESIDE_COPY);
}

/*
 * S by the QR iteration, and one of X and Y', or neither if both are empty. With only one to pass
 * over, it needs no more memory than R did. Returns INFO.
 */
static int64_t run_bdsqr(struct call *call, const struct decomposition *svd, void *values,
                         struct view x, struct view yt)
{
    int64_t order = svd->order, info = 0;
    void *work = small_array(svd, INTEGERS);
    kernel_run(call, &bdsqr_kernel,
               ARGUMENTS("U", &order, &yt.columns, &x.rows, INTEGER(0), values,
                         copy_bidiagonal(call, svd, values), yt.base, &order, x.base, &order, work,
                         &order, work, &info, FLAG_LENGTH));
    return integer_get(call, &info, 0);
}

static int64_t find_values(struct call *call, const struct decomposition *svd, void *values)
{
    const struct view none = {.base = svd->temporaries[REALS].base};
    return run_bdsqr(call, svd, values, none, none);
}

/* The iteration goes the same way for X as for Y', since only B steers it. */
static int64_t iterate_for(struct call *call, const struct decomposition *svd, void *values,
                           bool is_left)
{
    const struct element *real = element_real(call->element);
    const struct view temporary = nth_square(svd->temporaries[REALS], !is_left),
                      none = {.base = temporary.base};
    kept_lease(call, temporary, (struct view){0});
    struct view vectors = resident(call, temporary, USE_KEPT);
    kernel_run(call, &real_laset_kernel,
               ARGUMENTS("A", &vectors.rows, &vectors.columns, WORD(&real->zero), WORD(&real->one),
                         vectors.base, &vectors.leading, FLAG_LENGTH));
    const int64_t info =
        run_bdsqr(call, svd, values, is_left ? vectors : none, is_left ? none : vectors);
    if (vectors.base != temporary.base)
        copy_by_blocks(call, temporary, as_stored(vectors));
    kept_release(call);
    return info;
}

static int64_t iterate(struct call *call, const struct decomposition *svd, void *values)
{
    int64_t info = has_vectors(svd) ? 0 : find_values(call, svd, values);
    if (!view_is_empty(svd->left))
        info = iterate_for(call, svd, values, true);
    if (!view_is_empty(svd->right))
        info = iterate_for(call, svd, values, false);
    return info;
}

/* False if it fails. */
static bool divide(struct call *call, const struct decomposition *svd, void *values)
{
    const struct view reals = svd->temporaries[REALS];
    int64_t order = svd->order, count = has_vectors(svd) ? order : 0, info = 0;
    void *x = reals.base, *yt = view_at(reals, 0, count), *work = view_at(reals, 0, 2 * count);
    subdriver_run(call, &bdsdc_kernel,
                  ARGUMENTS("U", count ? "I" : "N", &order, values,
                            copy_bidiagonal(call, svd, values), x, &order, yt, &order, work,
                            small_array(svd, INTEGERS), work, small_array(svd, INTEGERS), &info,
                            FLAG_LENGTH, FLAG_LENGTH),
                  &reals, 1);
    return integer_get(call, &info, 0) == 0;
}

/* The values are in falling order. */
static bool has_graded_values(struct call *call, const void *values, int64_t count)
{
    const struct view all = view_of_array(values, count, element_real(call->element)->bytes);
    return is_graded(call->element, entries_largest(call, view_rows(all, (struct span){0, 1})),
                     entries_largest(call, view_rows(all, (struct span){count - 1, 1})));
}

/* B = X*S*Y', by the QR iteration if divide and conquer fails or won't do. Returns INFO. */
static int64_t solve_bidiagonal(struct call *call, const struct decomposition *svd, void *values)
{
    if (!svd->keeps_small_values)
        return divide(call, svd, values) ? 0 : iterate(call, svd, values);
    const int64_t info = find_values(call, svd, values);
    if (!has_vectors(svd))
        return info;
    const bool is_solved = info == 0 && !has_graded_values(call, values, svd->order) &&
                           divide(call, svd, small_array(svd, DIAGONAL_COPY));
    return is_solved ? 0 : iterate(call, svd, values);
}

/* The columns of outer*[inner*source, 0; 0, I], or their conjugates as rows. */
struct vectors {
    struct view target;
    bool in_rows;
    struct operand source;
    struct reflectors inner; /* it acts on the last rows of the source */
    struct reflectors outer;
};

static void form_block(struct call *call, const struct vectors *vectors, struct span span,
                       struct view block)
{
    const bool in_rows = vectors->in_rows;
    const struct reflection how = {in_rows ? 'R' : 'L', .is_adjoint = in_rows};
    const char across = in_rows ? 'L' : 'R';
    const struct span top = {0, vectors->source.stored.rows};
    const struct span found = span_common(span, top);
    entries_clear(call, block);
    if (found.count > 0) {
        const struct view part = view_paired(across, block, (struct span){0, found.count});
        struct operand source = operand_part(vectors->source, top, found);
        source.flag = (source.flag == 'N') != in_rows ? 'N' : 'T';
        copy_streamed(call, view_paired(how.side, part, top), source);
        const struct span reflected = span_between(top.count - vectors->inner.v.rows, top.count);
        reflect_streamed(call, vectors->inner, how, view_paired(how.side, part, reflected));
    }
    const struct span added = span_between(span.first + found.count, span_end(span));
    const struct view units = view_paired(across, block, (struct span){found.count, added.count});
    entries_set_unit_diagonal(call, view_paired(how.side, units, added));
    reflect_streamed(call, vectors->outer, how, block);
}

static void form_vectors(struct call *call, const struct vectors *vectors)
{
    const struct view target = vectors->target;
    if (view_is_empty(target))
        return;
    const int64_t length = vectors->in_rows ? target.columns : target.rows;
    const int64_t count = vectors->in_rows ? target.rows : target.columns;
    const struct block_needs needs = {
        .rows = length,
        .bytes_per_column = target.is_staged ? mul_u64((uint64_t)length, target.element_bytes) : 0,
        .factor = taller_staged(vectors->outer.v,
                                taller_staged(vectors->inner.v, vectors->source.stored))};
    stage_reopen(&call->stage, target);
    for (struct span span = {0}; next_block(call, &needs, count, &span);) {
        const struct view part = view_paired(vectors->in_rows ? 'L' : 'R', target, span);
        form_block(call, vectors, span, resident(call, part, USE_OVERWRITE));
        block_store(call);
    }
}

static int64_t decompose(struct call *call, const struct decomposition *svd, void *values)
{
    const struct view tall = svd->form.tall, reals = svd->temporaries[REALS];
    const struct reflectors q = tall.rows > tall.columns
                                    ? qr_factor(call, tall, small_array(svd, TAU_Q))
                                    : (struct reflectors){0};
    bidiagonalise(call, svd);
    const int64_t info = solve_bidiagonal(call, svd, values);
    const struct reflectors f = {nth_square(svd->temporaries[SQUARE], 0), small_array(svd, TAU_F),
                                 FORM_QR};
    const struct reflectors p = {view_part(svd->temporaries[TURNED], span_between(1, svd->order),
                                           (struct span){0, svd->order - 1}),
                                 small_array(svd, TAU_P), FORM_QR};
    const bool is_transposed = svd->form.is_transposed;
    /* The right vectors may take the place of Q's reflectors, so they come last. */
    form_vectors(
        call, &(struct vectors){svd->left, is_transposed, as_stored(nth_square(reals, 0)), f, q});
    form_vectors(call, &(struct vectors){
                           svd->right, !is_transposed, {nth_square(reals, 1), 'T'}, .inner = p});
    return info;
}

bool svd_run(struct call *call, const struct problem *problem, struct svd_results results)
{
    const struct view a = problem->a;
    const bool is_wide = a.rows < a.columns;
    struct decomposition svd = {.order = min_i64(a.rows, a.columns),
                                .keeps_small_values = results.keeps_small_values,
                                .left = is_wide ? results.vt : results.u,
                                .right = is_wide ? results.u : results.vt};
    if (has_vectors(&svd) && !call->wide_integers && work_length(3, 4, 0, svd.order) > INT32_MAX)
        return false;
    const double largest = largest_by_panels(call, a);
    const bool replaces_q =
        a.rows > a.columns && !view_is_empty(svd.left) && svd.left.base == a.base;
    if (!isfinite(largest) || !tall_form_take(call, a, replaces_q, &svd.form))
        return false;
    const bool can_run = take_temporaries(call, &svd);
    if (can_run) {
        /* The square root of the least normal number, divided by epsilon, as in LAPACK. */
        const double scale = scale_into(call->element->is_single ? 0x1p-40 : 0x1p-459, largest);
        reflectors_reserve(call);
        tall_form_fill(call, &svd.form, scale);
        integer_set(call, problem->info, 0, decompose(call, &svd, results.values));
        kernel_scale_reals(call, 1 / scale, results.values, svd.order);
    }
    temporaries_release(call);
    return can_run;
}
