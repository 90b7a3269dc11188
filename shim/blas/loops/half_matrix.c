#include "shim/blas/loops/loops.h"

/* Between two columns lies a gap. On average, all of it but one page takes no memory. */
uint64_t half_matrix_bytes(struct view source)
{
    if (!source.is_staged)
        return 0;
    const uint64_t long_gaps = sub_u64((uint64_t)source.rows, page_bytes() / source.element_bytes);
    const uint64_t untouched = mul_u64(long_gaps, sub_u64(long_gaps, 1)) / 2;
    return sub_u64(view_bytes(source), mul_u64(untouched, source.element_bytes));
}

/* With this many entries of WORK for each row, sytrd and sytrf run at their best. */
enum { WORK_PER_ROW = 64 };

static struct view work_shape(struct view a)
{
    return (struct view){
        .rows = a.rows * WORK_PER_ROW, .columns = 1, .element_bytes = a.element_bytes};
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
    return work.base ? work : otherwise;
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
    *half = (struct half_matrix){source, resident(call, source, USE_SPARSE), uplo};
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
