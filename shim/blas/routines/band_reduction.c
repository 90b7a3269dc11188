/*
 * The first stage. A panel of `width` columns is factored below the band, by a Q = I - V*T*V'. The
 * rest of the matrix, M, becomes Q'*M*Q = M - V*W' - W*V', where W is found from the product M*V.
 * One pass over the rest makes a panel's update and the next panel's product.
 */
#include "shim/blas/routines/internal.h"

const struct kernel larft_kernel = {.name = "larft"};

/* The squares on the diagonal are multiplied in full, so a pass goes by strips this narrow. */
enum { STRIP_COLUMNS = 256 };

/* V and W have a row for each of the matrix's, of which those in the rest count. */
struct update {
    struct view v, w;
};

struct pass {
    struct update made, next; /* the second has M*V in place of W */
    int64_t first;            /* the row and the column at which the resident block begins */
};

struct view band_reduction_work_shape(struct view a, int64_t width)
{
    return (struct view){
        .rows = a.rows, .columns = BAND_WORK_PANELS * width, .element_bytes = a.element_bytes};
}

static struct operand adjoint(struct view view)
{
    return (struct operand){view, 'C'};
}

/* `strip` has some columns from their diagonal down. */
static void update_strip(struct call *call, struct update update, int64_t first, struct view strip)
{
    const struct span rows = {first, strip.rows}, columns = {first, strip.columns};
    entries_mirror(call, 'L', view_rows(strip, (struct span){0, strip.columns}));
    kernel_subtract(call, as_stored(view_rows(update.v, rows)),
                    adjoint(view_rows(update.w, columns)), strip);
    kernel_subtract(call, as_stored(view_rows(update.w, rows)),
                    adjoint(view_rows(update.v, columns)), strip);
}

static void multiply_strip(struct call *call, struct update next, int64_t first, struct view strip)
{
    const union scalar *one = &call->element->one;
    const struct span rows = {first, strip.rows}, columns = {first, strip.columns};
    const struct view below = view_rows(strip, span_between(strip.columns, strip.rows));
    kernel_add_product(call, 'L', one, as_stored(strip), view_rows(next.v, columns),
                       view_rows(next.w, rows));
    kernel_add_product(call, 'L', one, adjoint(below),
                       view_rows(next.v, span_between(span_end(columns), span_end(rows))),
                       view_rows(next.w, columns));
}

static void pass_block(struct call *call, struct view block, void *context)
{
    const struct pass *pass = context;
    for (int64_t done = 0; done < block.columns; done += STRIP_COLUMNS) {
        const struct view strip =
            view_part(block, span_between(done, block.rows),
                      (struct span){done, min_i64(STRIP_COLUMNS, block.columns - done)});
        update_strip(call, pass->made, pass->first + done, strip);
        multiply_strip(call, pass->next, pass->first + done, strip);
    }
}

static void pass_over_rest(struct call *call, struct view matrix, struct span rest,
                           struct pass pass)
{
    const struct view square = view_part(matrix, rest, rest);
    entries_clear(call, view_rows(pass.next.w, rest));
    stage_reopen(&call->stage, matrix);
    for (struct span span = {0};;) {
        const struct view lower = view_rows(square, span_between(span_end(span), rest.count));
        const struct block_needs needs = block_needs_of(lower, (struct view){0});
        if (!next_block(call, &needs, rest.count, &span))
            return;
        pass.first = rest.first + span.first;
        compute(call, pass_block, resident(call, view_columns(lower, span), USE_UPDATE), &pass);
        if (pass.made.v.columns > 0)
            block_store(call);
    }
}

/* With Y = M*V*T in its place, W = Y - V*(T'*V'*Y)/2. `room` has two squares. */
static void finish_update(struct call *call, struct update update, void *tau, char *room)
{
    const struct element *element = call->element;
    struct view v = update.v, t = view_packed(view_rows(v, (struct span){0, v.columns}), room);
    const struct view inner = view_packed(t, view_at(t, 0, t.columns));
    union scalar minus_half = element->zero;
    real_set(element, &minus_half, 0, -0.5);
    kernel_run(call, &larft_kernel,
               ARGUMENTS("F", "C", &v.rows, &v.columns, v.base, &v.leading, tau, t.base, &t.leading,
                         FLAG_LENGTH, FLAG_LENGTH));
    kernel_multiply_triangular(call, (struct triangular){'R', 'U', 'N', 'N'}, t, update.w);
    kernel_multiply(call, &element->one, adjoint(v), as_stored(update.w), &element->zero, inner);
    kernel_multiply_triangular(call, (struct triangular){'L', 'U', 'C', 'N'}, t, inner);
    kernel_add_product(call, 'L', &minus_half, as_stored(v), inner, update.w);
}

/* Brings a panel up to date and factors it, both in the matrix and in `v`. */
static void factor_panel(struct call *call, const struct band_form *band, struct span columns,
                         struct update made, struct view v)
{
    const struct span rows = span_between(columns.first, v.rows);
    const struct view source = view_part(band->matrix, rows, columns);
    const struct view panel = view_part(v, rows, (struct span){0, columns.count});
    lease_panels(call, source);
    copy_streamed(call, panel, as_stored(source));
    update_strip(call, made, columns.first, panel);
    if (panel.rows > panel.columns)
        compute(call, qr_factor_resident, view_rows(panel, span_between(panel.columns, panel.rows)),
                band->tau + columns.first * v.element_bytes);
    copy_by_blocks(call, source, as_stored(panel));
}

static struct view nth_panel(struct view work, int64_t width, int64_t index, int64_t columns)
{
    return view_columns(work, (struct span){index * width, columns});
}

void band_reduce(struct call *call, const struct band_form *band, struct view work)
{
    const int64_t order = band->matrix.rows, width = band->width;
    struct update made = {nth_panel(work, width, 0, 0), nth_panel(work, width, 0, 0)};
    for (int64_t first = 0, turn = 0;; first += width, turn = 2 - turn) {
        const struct span rest = span_between(first + width, order);
        const int64_t count = min_i64(width, rest.count);
        const struct update next = {nth_panel(work, width, turn, count),
                                    nth_panel(work, width, turn + 1, count)};
        factor_panel(call, band, span_between(first, min_i64(first + width, order)), made,
                     nth_panel(work, width, turn, width));
        if (count == 0)
            return;
        const struct view head = view_rows(next.v, (struct span){rest.first, count});
        entries_clear_outside(call, 'L', head);
        entries_set_unit_diagonal(call, head);
        pass_over_rest(call, band->matrix, rest, (struct pass){made, .next = next});
        /* The earlier update is done with, so its panels have room. */
        finish_update(call, (struct update){view_rows(next.v, rest), view_rows(next.w, rest)},
                      band->tau + first * work.element_bytes,
                      nth_panel(work, width, 2 - turn, 0).base);
        made = next;
    }
}
