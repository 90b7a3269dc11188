/* R's dqrdc2, left-looking over blocks of full columns. */
#include "shim/blas/routines/internal.h"

#include <math.h>

const struct kernel nrm2_kernel = {.name = "nrm2"};

static const struct reflection adjoint_from_left = {'L', .is_adjoint = true};

/* Some of X's columns, from `first` on, and the arrays that have an entry for every column. */
struct columns {
    struct call *call;
    struct view view;
    int64_t first;
    double *qraux;
    double *least_norms; /* below its own, a column is negligible */
    void *pivots;
};

static void read_qrdc2(struct reader *reader, struct problem *problem)
{
    struct reader matrix = *reader;
    reader->word += 2; /* X and LDX come before the sizes */
    problem->m = read_size(reader);
    problem->n = read_size(reader);
    problem->a = read_matrix(&matrix, problem->m, problem->n);
    reader->bad |= matrix.bad;
    for (size_t i = TOL; i <= QRAUX; i++)
        problem->extras[i] = read_pointer(reader);
    problem->pivots = read_pointer(reader);
    problem->extras[NORMS] = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = qr_flops(problem->m, problem->n);
}

/* In these functions, a span counts from the first column of X. */
static struct view part_of(const struct columns *x, struct span span)
{
    return view_columns(x->view, (struct span){span.first - x->first, span.count});
}

/* The last row has no reflector. */
static struct reflectors reflectors_of(const struct columns *x, struct span span)
{
    span = span_common(span, span_between(0, x->view.rows - 1));
    return (struct reflectors){view_rows(part_of(x, span), span_between(span.first, x->view.rows)),
                               x->qraux + span.first, FORM_LINPACK};
}

static void reflect(const struct columns *x, struct span by, struct reflection how, struct view c)
{
    const struct reflectors q = reflectors_of(x, by);
    if (q.v.columns > 0)
        reflect_streamed(x->call, q, how, view_rows(c, span_between(by.first, c.rows)));
}

static double *entry_of(struct view view, int64_t row, int64_t column)
{
    void *address = view_at(view, row, column);
    return address;
}

static double norm_of(const struct call *call, const double *entries, int64_t count)
{
    typedef double nrm2(const int64_t *, const double *, const int64_t *);
    opening_begin(OPENING_FOR_LIBRARY);
    const double norm = ((nrm2 *)kernel_address(call, &nrm2_kernel))(&count, entries, INTEGER(1));
    opening_end();
    return norm;
}

static void swap(const struct columns *x, int64_t a, int64_t b)
{
    const int64_t pivot = integer_get(x->call, x->pivots, a);
    const double least_norm = x->least_norms[a];
    view_swap_columns(x->view, a - x->first, b - x->first);
    integer_set(x->call, x->pivots, a, integer_get(x->call, x->pivots, b));
    integer_set(x->call, x->pivots, b, pivot);
    x->least_norms[a] = x->least_norms[b];
    x->least_norms[b] = least_norm;
}

/* Moves the columns of `moved` to just before `end`, in one pass, with every order kept. */
static void move_back(const struct columns *x, struct span moved, int64_t end)
{
    int64_t first = moved.first, middle = span_end(moved);
    for (int64_t next = middle; first < middle && middle < end;) {
        swap(x, first++, next++);
        if (next == end)
            next = middle;
        else if (first == middle)
            middle = next;
    }
}

/* False if the column is negligible. */
static bool factor_column(const struct columns *x, int64_t column)
{
    const int64_t row = min_i64(column, x->view.rows - 1), count = x->view.rows - row;
    double *v = entry_of(x->view, row, column - x->first);
    const double norm = norm_of(x->call, v, count);
    if (column == row && norm < x->least_norms[column])
        return false;
    x->qraux[column] = norm;
    if (count > 1 && norm != 0) {
        const double diagonal = *v < 0 ? norm : -norm;
        kernel_scale_reals(x->call, -1 / diagonal, v, count);
        x->qraux[column] = 1 + *v;
        *v = diagonal;
    }
    return true;
}

/*
 * For resident columns that have met all earlier reflectors. Returns how many are not negligible.
 * The others follow those in their old order, and have met their reflectors too.
 */
static int64_t factor_resident(const struct columns *x, struct span span)
{
    if (span.count == 1)
        return factor_column(x, span.first);
    const int64_t half = span.count / 2;
    const struct span kept = {span.first, factor_resident(x, (struct span){span.first, half})};
    const int64_t dropped = half - kept.count, end = span_end(span);
    reflect(x, kept, adjoint_from_left, part_of(x, span_between(span.first + half, end)));
    move_back(x, (struct span){span_end(kept), dropped}, end);
    const struct span rest = span_between(span_end(kept), end - dropped);
    const struct span also_kept = {rest.first, factor_resident(x, rest)};
    reflect(x, also_kept, adjoint_from_left, part_of(x, span_between(span_end(rest), end)));
    move_back(x, span_between(span_end(also_kept), span_end(rest)), end);
    return kept.count + also_kept.count;
}

/* A resident block, and how many of its columns are not negligible. */
struct block {
    struct columns x;
    double tolerance;
    int64_t kept;
};

static void set_least_norms(struct call *call, struct view view, void *context)
{
    const struct block *block = context;
    for (int64_t i = 0; i < view.columns; i++) {
        const double norm = norm_of(call, entry_of(view, 0, i), view.rows);
        block->x.least_norms[block->x.first + i] = block->tolerance * (norm == 0 ? 1 : norm);
    }
}

static void factor_and_count(struct call *call, struct view view, void *context)
{
    (void)call;
    struct block *block = context;
    block->kept = factor_resident(&block->x, (struct span){block->x.first, view.columns});
}

/* Returns how many columns it factored. The negligible ones follow those, as they were given. */
static int64_t factor_block(const struct columns *x, struct span span, double tolerance)
{
    struct call *call = x->call;
    struct block block = {*x, tolerance, .kept = span.count};
    block.x.view = resident(call, part_of(x, span), USE_UPDATE);
    block.x.first = span.first;
    compute(call, set_least_norms, block.x.view, &block);
    const struct span earlier = {0, span.first};
    reflect(x, earlier, adjoint_from_left, block.x.view);
    compute(call, factor_and_count, block.x.view, &block);
    const struct span kept = {span.first, block.kept};
    const struct view dropped = part_of(&block.x, span_between(span_end(kept), span_end(span)));
    reflect(&block.x, kept, (struct reflection){.side = 'L'}, dropped);
    reflect(x, earlier, (struct reflection){.side = 'L'}, dropped);
    block_store(call);
    return kept.count;
}

struct reflectors linpack_factor(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    void *const *extras = problem->extras;
    const struct columns x = {call, a, 0, extras[QRAUX], extras[NORMS], problem->pivots};
    const double tolerance = real_get(call->element, extras[TOL], 0);
    const struct block_needs needs = block_needs_of(a, a);
    int64_t candidates = a.columns; /* those that have not moved to the end */
    reflectors_reserve(call);
    stage_open(&call->stage, a);
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        const bool is_tested = span.first < candidates;
        if (is_tested)
            span = span_common(span, (struct span){0, candidates});
        const int64_t kept = factor_block(&x, span, is_tested ? tolerance : 0);
        if (kept < span.count) {
            call->backend->begin_paging(call, 0, 0);
            opening_begin(OPENING_FOR_US);
            move_back(&x, span_between(span.first + kept, span_end(span)), a.columns);
            opening_end();
            call->backend->end_paging(call);
        }
        candidates -= span.count - kept;
        span.count = kept;
    }
    const int64_t rank = min_i64(candidates, a.rows);
    integer_set(call, extras[RANK], 0, rank);
    return reflectors_of(&x, (struct span){0, rank});
}

static bool run_qrdc2(struct call *call, const struct problem *problem)
{
    linpack_factor(call, problem);
    return true;
}

DEFINE_ROUTINE(qrdc2, read_qrdc2, run_qrdc2, .signature = "X LDX M N TOL RANK QRAUX JPVT WORK",
               .kernels = {LINPACK_QR_KERNELS}, .is_lapack = true, .is_never_optimised = true,
               .kept_bytes = qr_kept_bytes);
