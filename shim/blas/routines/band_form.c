/* Reaches the tridiagonal form by way of a band, and takes the eigenvectors back the same way. */
#include "shim/blas/routines/internal.h"

#include <math.h>

/* The first stage's disk traffic falls as the band widens, and the second stage's work grows. */
enum { NARROWEST_BAND = 16, WIDEST_BAND = 128 };
enum { WORK_PART = 2 }; /* of the budget, which leaves the rest for blocks */

uint64_t band_form_kept_bytes(struct view a)
{
    return add_u64(own_matrix_bytes(band_reduction_work_shape(a, NARROWEST_BAND)),
                   reflectors_kept_bytes(a));
}

static int64_t width_for(const struct call *call, struct view a)
{
    const uint64_t affordable = call_budget(call, 0).selected_bytes / WORK_PART /
                                view_bytes(band_reduction_work_shape(a, 1));
    const uint64_t width = min_u64(max_u64(affordable, NARROWEST_BAND), WIDEST_BAND);
    return panel_columns_allowed(min_i64((int64_t)round_down(width, NARROWEST_BAND), a.rows - 1));
}

static void reverse_rows(struct call *call, struct view a, void *unused)
{
    (void)call, (void)unused;
    for (int64_t j = 0; j < a.columns; j++) {
        for (int64_t i = 0; i < a.rows / 2; i++) {
            char *top = view_at(a, i, j), *bottom = view_at(a, a.rows - 1 - i, j);
            union scalar entry;
            memcpy(&entry, top, a.element_bytes);
            memcpy(top, bottom, a.element_bytes);
            memcpy(bottom, &entry, a.element_bytes);
        }
    }
}

static void reverse_both(struct call *call, struct view a, void *unused)
{
    reverse_rows(call, a, unused);
    for (int64_t j = 0; j < a.columns / 2; j++)
        view_swap_columns(a, j, a.columns - 1 - j);
}

/* Copies A's triangle, and returns its largest real or imaginary part, or NaN if one is. */
static double copy_triangle(struct call *call, const struct band_form *band, struct view a)
{
    const struct block_needs needs = block_needs_of(band->matrix, a);
    double largest = 0;
    stage_reopen(&call->stage, band->matrix);
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        const struct span rows = span_between(span.first, a.rows);
        const struct view block =
            resident(call, view_part(band->matrix, rows, span), USE_OVERWRITE);
        copy_streamed(call, block,
                      as_stored(band->is_reversed ? view_part(a, span_mirrored(rows, a.rows),
                                                              span_mirrored(span, a.rows))
                                                  : view_part(a, rows, span)));
        if (band->is_reversed)
            compute(call, reverse_both, block, NULL);
        entries_mirror(call, 'L', view_rows(block, (struct span){0, span.count}));
        largest = larger_or_nan(largest, entries_largest(call, block));
        block_store(call);
    }
    return largest;
}

bool band_form_reduce(struct call *call, const struct problem *problem, struct tridiagonal *t)
{
    const struct view a = problem->a;
    const struct span all = {0, t->order};
    const int64_t width = width_for(call, a), sweeps = problem->job == 'V' ? t->order : 0;
    const struct view squares =
        temporary_take(call, view_columns(a, (struct span){0, t->order + sweeps}));
    const struct view work = temporary_take(call, band_reduction_work_shape(a, width));
    struct view group = temporary_take(call, bulge_group_shape(a, width));
    if (!squares.base || !work.base || !group.base)
        return false;
    group.is_staged = false; /* it is too small to matter */
    t->band = (struct band_form){view_columns(squares, all),
                                 view_columns(squares, (struct span){t->order, sweeps}),
                                 group,
                                 t->tau,
                                 width,
                                 .is_reversed = problem->uplo == 'U'};
    const double largest = copy_triangle(call, &t->band, a);
    if (!isfinite(largest))
        return false;
    t->scale = tridiagonal_scale_for(call->element, largest);
    scale_by_blocks(call, t->scale, t->band.matrix);
    const uint64_t fixed_bytes = call->cost.fixed_bytes;
    reflectors_reserve(call);
    kept_lease(call, work, (struct view){0});
    const struct view kept = resident(call, work, USE_KEPT);
    band_reduce(call, &t->band, kept);
    bulge_chase(call, t, kept);
    kept_release(call);
    call->cost.fixed_bytes = fixed_bytes;
    return true;
}

void band_form_transform_back(struct call *call, const struct band_form *band, struct view z)
{
    const struct span below = span_between(band->width, z.rows);
    const struct reflectors q = {view_part(band->matrix, below, (struct span){0, below.count}),
                                 band->tau, FORM_QR};
    const struct block_needs needs = block_needs_of(z, band->matrix);
    stage_reopen(&call->stage, z);
    for (struct span span = {0}; next_block(call, &needs, z.columns, &span);) {
        const struct view block = resident(call, view_columns(z, span), USE_UPDATE);
        bulge_reflect(call, band, block);
        reflect_streamed(call, q, (struct reflection){.side = 'L'}, view_rows(block, below));
        if (band->is_reversed)
            compute(call, reverse_rows, block, NULL);
        block_store(call);
    }
}
