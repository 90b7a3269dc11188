#include "shim/blas/loops/loops.h"

/* Of the triangle's columns, if each has its diagonal entry at the edge of a page. */
static uint64_t aligned_bytes(struct view source)
{
    const uint64_t per_page = page_bytes() / source.element_bytes;
    const uint64_t full = (uint64_t)source.rows / per_page, rest = (uint64_t)source.rows % per_page;
    return mul_u64(mul_u64(full + 1, per_page * full / 2 + rest), page_bytes());
}

uint64_t half_matrix_bytes(struct view source)
{
    return source.is_staged ? min_u64(aligned_bytes(source), view_bytes(source)) : 0;
}

/* The diagonal is aligned unless the columns are too short for that to save a page. */
static struct view place(struct call *call, struct view source, char uplo)
{
    if (!source.is_staged || aligned_bytes(source) >= view_bytes(source))
        return resident(call, source, USE_SPARSE);
    const int64_t per_page = (int64_t)(page_bytes() / source.element_bytes);
    struct view padded = source;
    padded.rows = (int64_t)round_up((uint64_t)source.rows + 1, (uint64_t)per_page) - 1;
    padded.columns++; /* since the matrix may start most of a page into its memory */
    padded = resident(call, padded, USE_SPARSE);
    const int64_t first = padded.base && uplo == 'U' ? per_page - 1 : 0;
    return view_part(padded, (struct span){first, source.rows}, (struct span){0, source.columns});
}

/* With this many entries of WORK for each row, sytrd and sytrf run at their best. */
enum { WORK_PER_ROW = 64 };

/* They use WORK as a matrix, so it has a spare column for the reason in own_matrix_bytes(). */
static struct view work_shape(struct view a)
{
    return (struct view){
        .rows = a.rows * (WORK_PER_ROW + 1), .columns = 1, .element_bytes = a.element_bytes};
}

uint64_t half_matrix_kept_bytes(struct view source)
{
    return source.is_staged ? add_u64(half_matrix_bytes(source), view_bytes(work_shape(source)))
                            : 0;
}

uint64_t half_matrix_reserve_work(struct call *call, struct view source)
{
    call->cost.fixed_bytes += view_bytes(work_shape(source));
    return view_bytes(work_shape(source));
}

struct view half_matrix_work(struct call *call, const struct half_matrix *half,
                             struct view otherwise)
{
    const struct view work = resident(call, work_shape(half->source), USE_SCRATCH);
    const struct span told = {0, half->source.rows * WORK_PER_ROW};
    return work.base ? view_rows(work, told) : otherwise;
}

struct view half_matrix_column(const struct half_matrix *half, int64_t column)
{
    const struct span one = {column, 1};
    return view_part(half->resident, triangle_rows(half->uplo, one, half->source.rows), one);
}

/* The budget takes workspace to be resident, so it hears of each column as that is touched. */
static void populate(struct call *call, struct view square, void *context)
{
    struct workspace *space = &call->stage.kept;
    const struct half_matrix *half = context;
    const uint64_t order = (uint64_t)square.columns;
    const uint64_t entry_bytes = order * (order + 1) / 2 * square.element_bytes;
    const uint64_t gap_bytes = half_matrix_bytes(half->source) - entry_bytes;
    workspace_note_touch(space, gap_bytes % order);
    for (int64_t index = 0; index < square.columns; index++) {
        const struct view column = half_matrix_column(half, index);
        workspace_note_touch(space, view_column_bytes(column) + gap_bytes / order);
        memset(column.base, 0, view_column_bytes(column));
    }
}

static void move(struct call *call, struct half_matrix *half, struct view square,
                 enum transfer_direction direction)
{
    struct block_needs needs = block_needs_of(square, (struct view){0});
    needs.pinned_bytes = half_matrix_bytes(half->source);
    const bool loads = direction == TRANSFER_LOAD;
    for (struct span columns = {0}; next_block(call, &needs, square.columns, &columns);) {
        if (square.base == half->resident.base)
            continue;
        if (loads && columns.first == 0)
            compute(call, populate, half->resident, half);
        const struct span rows = triangle_rows(half->uplo, columns, square.rows);
        const struct view block =
            resident(call, view_part(square, rows, columns), loads ? USE_UPDATE : USE_OVERWRITE);
        const struct triangle part = {half->uplo, columns.first - rows.first};
        const struct view own = view_part(half->resident, rows, columns);
        entries_copy_triangle(call, part, loads ? own : block, loads ? block : own);
        if (!loads)
            block_store_triangle(call, part);
    }
    stage_close(&call->stage);
}

bool half_matrix_load(struct call *call, struct view source, char uplo, struct half_matrix *half)
{
    *half = (struct half_matrix){source, place(call, source, uplo), uplo};
    if (!half->resident.base)
        return false;
    move(call, half, source, TRANSFER_LOAD);
    return true;
}

void half_matrix_store(struct call *call, struct half_matrix *half, struct view target)
{
    if (target.base != half->resident.base)
        move(call, half, target, TRANSFER_STORE);
}
