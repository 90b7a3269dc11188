/*
 * The second stage, in memory. A *sweep* clears one column of the band with a short reflector. That
 * makes a bulge below the band, whose first column the next reflector clears, and so on to the end.
 * A sweep's reflectors lie end to end, so they fill one column of a lower triangle. Each has its
 * tau in place of its leading 1.
 */
#include "shim/blas/routines/internal.h"

const struct kernel larfg_kernel = {.name = "larfg"};
const struct kernel larf_kernel = {.name = "larf"};
const struct kernel syr2_kernel = {"syr2", "her2", .cblas_form = "uinmimimi"};

/* So many sweeps are applied at once. More make faster products, but with more zeroes in them. */
enum { GROUPED_SWEEPS = 48 };

struct chase {
    /* Entries are in their usual places, but only those within twice the width have memory. */
    struct view band;
    int64_t width;
    char *v, *w; /* room for two vectors of that width */
    int64_t first_sweep;
    bool keeps_reflectors;
};

static union scalar conjugate_of(const struct element *element, union scalar number)
{
    real_set(element, &number, 1, -real_get(element, &number, 1));
    return number;
}

/* Finds v and tau, and leaves only the column's first entry. */
static union scalar clear_column(struct call *call, const struct chase *chase, struct view column)
{
    union scalar tau = call->element->zero;
    const struct view below = view_rows(column, span_between(1, column.rows));
    kernel_run(call, &larfg_kernel,
               ARGUMENTS(&column.rows, column.base, below.base, INTEGER(1), &tau));
    view_copy(view_packed(column, chase->v), column);
    memcpy(chase->v, &call->element->one, column.element_bytes);
    entries_clear(call, below);
    return tau;
}

static void reflect_side(struct call *call, const struct chase *chase, char side, union scalar tau,
                         struct view c)
{
    if (!view_is_empty(c))
        kernel_run(call, &larf_kernel,
                   ARGUMENTS(&side, &c.rows, &c.columns, chase->v, INTEGER(1), &tau, c.base,
                             &c.leading, chase->w, FLAG_LENGTH));
}

/* H'*A*H = A - v*w' - w*v', where w is y = tau*A*v less v*conj(tau)*(v'*y)/2. */
static void reflect_square(struct call *call, const struct chase *chase, union scalar tau,
                           struct view a)
{
    const struct element *element = call->element;
    void *one = WORD(&element->one), *zero = WORD(&element->zero), *unit = INTEGER(1);
    union scalar factor = element->zero, part[2] = {element->zero, element->zero};
    real_set(element, &factor, 0, -real_get(element, &tau, 0) / 2);
    real_set(element, &factor, 1, real_get(element, &tau, 1) / 2);
    kernel_run(call, &symv_kernel,
               ARGUMENTS("L", &a.rows, &tau, a.base, &a.leading, chase->v, unit, zero, chase->w,
                         unit, FLAG_LENGTH));
    kernel_run(call, &gemv_kernel,
               ARGUMENTS("C", &a.rows, unit, &factor, chase->v, &a.rows, chase->w, unit, zero, part,
                         unit, FLAG_LENGTH));
    kernel_run(call, &gemv_kernel,
               ARGUMENTS("N", &a.rows, unit, one, chase->v, &a.rows, part, unit, one, chase->w,
                         unit, FLAG_LENGTH));
    kernel_run(call, &syr2_kernel,
               ARGUMENTS("L", &a.rows, WORD(&element->minus_one), chase->v, unit, chase->w, unit,
                         a.base, &a.leading, FLAG_LENGTH));
}

static struct span rows_from(int64_t first, int64_t width, int64_t order)
{
    return span_between(first, min_i64(first + width, order));
}

static void sweep(struct call *call, const struct chase *chase, int64_t index, struct view stored)
{
    const struct view band = chase->band;
    struct span before = {index, 1}, rows = rows_from(index + 1, chase->width, band.rows);
    while (rows.count > 0) {
        const struct span after = rows_from(span_end(rows), chase->width, band.rows);
        const struct view column = view_part(band, rows, (struct span){before.first, 1});
        const union scalar tau = clear_column(call, chase, column);
        reflect_side(call, chase, 'L', conjugate_of(call->element, tau),
                     view_part(band, rows, span_between(before.first + 1, rows.first)));
        reflect_square(call, chase, tau, view_part(band, rows, rows));
        reflect_side(call, chase, 'R', tau, view_part(band, after, rows));
        if (chase->keeps_reflectors) {
            memcpy(chase->v, &tau, band.element_bytes);
            view_copy(view_rows(stored, (struct span){rows.first - chase->first_sweep, rows.count}),
                      view_packed(column, chase->v));
        }
        before = rows;
        rows = after;
    }
    call_advance(call, 0);
}

/* One for each column of `block`, which begins at the diagonal. */
static void run_sweeps(struct call *call, struct view block, void *context)
{
    const struct chase *chase = context;
    for (int64_t i = 0; i < block.columns; i++)
        sweep(call, chase, chase->first_sweep + i, view_columns(block, (struct span){i, 1}));
}

/* A view in which each column begins at the diagonal. */
static struct view by_diagonals(struct view square, int64_t count)
{
    square.rows = count;
    square.leading++;
    return square;
}

/* Below the band lie the first stage's reflectors, and past the last row, other columns' tops. */
static void clear_beyond_band(struct call *call, struct view diagonals, void *width)
{
    for (int64_t j = 0; j < diagonals.columns; j++) {
        const int64_t count = min_i64(*(int64_t *)width + 1, diagonals.columns - j);
        entries_clear(
            call, view_part(diagonals, span_between(count, diagonals.rows), (struct span){j, 1}));
    }
}

static void take_tridiagonal(struct call *call, struct view band, void *context)
{
    const struct tridiagonal *t = context;
    for (int64_t i = 0; i < t->order; i++) {
        real_set(call->element, t->diagonal, i, real_get(call->element, view_at(band, i, i), 0));
        if (i > 0)
            real_set(call->element, t->beside, i - 1,
                     real_get(call->element, view_at(band, i, i - 1), 0));
    }
}

void bulge_chase(struct call *call, struct tridiagonal *t, struct view work)
{
    const struct band_form *form = &t->band;
    int64_t width = form->width;
    const struct view band = {work.base,     t->order,           t->order,
                              2 * width - 1, work.element_bytes, false};
    const struct view source = by_diagonals(form->matrix, width + 1);
    lease_panels(call, source);
    copy_streamed(call, by_diagonals(band, width + 1), as_stored(source));
    compute(call, clear_beyond_band, by_diagonals(band, 2 * width), &width);
    struct chase chase = {band, width, view_at(work, 0, 2 * width), view_at(work, 0, 2 * width + 1),
                          .keeps_reflectors = !view_is_empty(form->sweeps)};
    const struct block_needs needs = block_needs_of(form->sweeps, (struct view){0});
    stage_reopen(&call->stage, form->sweeps);
    for (struct span span = {0}; next_block(call, &needs, form->sweeps.columns, &span);) {
        const struct view part = view_part(form->sweeps, span_between(span.first, t->order), span);
        chase.first_sweep = span.first;
        compute(call, run_sweeps, resident(call, part, USE_OVERWRITE), &chase);
        block_store(call);
    }
    if (!chase.keeps_reflectors)
        compute(call, run_sweeps, band, &chase);
    compute(call, take_tridiagonal, band, t);
}

struct view bulge_group_shape(struct view a, int64_t width)
{
    return (struct view){.rows = width + GROUPED_SWEEPS,
                         .columns = GROUPED_SWEEPS + 1,
                         .element_bytes = a.element_bytes};
}

/*
 * The reflectors that have the same place in neighbouring sweeps. Each begins a row below the last,
 * so with zeroes below them they are in the form that QR leaves. `sweeps` begins at the first's
 * row.
 */
static struct reflectors gather(struct call *call, const struct band_form *band, struct view sweeps)
{
    const int64_t count = min_i64(sweeps.columns, sweeps.rows);
    const struct view v = view_part(band->group, rows_from(0, band->width + count - 1, sweeps.rows),
                                    (struct span){0, count});
    char *tau = view_at(band->group, 0, GROUPED_SWEEPS);
    entries_clear(call, v);
    for (int64_t j = 0; j < count; j++) {
        const struct span rows = rows_from(j, band->width, sweeps.rows), column = {j, 1};
        view_copy(view_part(v, rows, column), view_part(sweeps, rows, column));
        memcpy(tau + j * v.element_bytes, view_at(sweeps, j, j), v.element_bytes);
    }
    return (struct reflectors){v, tau, FORM_QR};
}

struct application {
    const struct band_form *band;
    struct view sweeps; /* resident, from the diagonal down */
};

/*
 * Later sweeps act on the vectors first. A reflector shares rows only with those of later sweeps
 * that are no further along, so within a group the places can be taken from the top down.
 */
static void apply_sweeps(struct call *call, struct view z, void *context)
{
    const struct application *applied = context;
    const struct view sweeps = applied->sweeps;
    const int64_t size = (int64_t)even_part((uint64_t)sweeps.columns, GROUPED_SWEEPS);
    for (int64_t end = sweeps.columns; end > 0; end -= size) {
        const struct span group = span_between(max_i64(0, end - size), end);
        for (int64_t row = group.first + 1; row < sweeps.rows; row += applied->band->width) {
            const struct reflectors q =
                gather(call, applied->band, view_part(sweeps, span_between(row, z.rows), group));
            reflect_streamed(call, q, (struct reflection){.side = 'L'},
                             view_rows(z, (struct span){row, q.v.rows}));
        }
    }
}

void bulge_reflect(struct call *call, const struct band_form *band, struct view z)
{
    const struct panel_walk walk = {band->sweeps, 'L', .backward = true};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);)
        compute(call, apply_sweeps, view_rows(z, panel.rows),
                &(struct application){band, panel.view});
}
