#include "shim/blas/loops/half_matrix.h"

#include "shim/blas/kernels/entries.h"
#include "shim/blas/schedule/blocks.h"
#include "shim/os/pages.h"

/* Between two columns lies a gap. On average, all of it but one page takes no memory. */
uint64_t half_matrix_bytes(struct view source)
{
    if (!source.on_disk)
        return 0;
    const uint64_t long_gaps = sub_u64((uint64_t)source.rows, page_bytes() / source.element_bytes);
    const uint64_t untouched = mul_u64(long_gaps, sub_u64(long_gaps, 1)) / 2;
    return sub_u64(view_bytes(source), mul_u64(untouched, source.element_bytes));
}

/* The rows in which these columns have a part of the triangle. */
static struct span rows_of(const struct half_matrix *half, struct span columns)
{
    return triangle_rows(half->uplo, columns, half->source.rows);
}

struct view half_matrix_column(const struct half_matrix *half, int64_t column)
{
    const struct span one = {column, 1};
    return view_part(half->resident, rows_of(half, one), one);
}

/* OpenBLAS's complex gemv reads one entry past the end of a row, so there is a spare column. */
static uint64_t mapped_bytes(struct view source)
{
    return add_u64(view_bytes(source), view_column_bytes(source));
}

static char *map_copy(struct call *call, uint64_t bytes)
{
    const bool is_mapped = bytes <= call_budget(call, 0).inputs.address_room_bytes &&
                           call->backend->map_sparse(&call->stage.kept, bytes);
    return is_mapped ? call->stage.kept.start : NULL;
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
    struct slot *slot = &call->stage.result.slots[0];
    const bool loads = direction == TRANSFER_LOAD;
    for (struct span columns = {0}; next_block(call, &needs, square.columns, &columns);) {
        if (square.base == half->resident.base)
            continue;
        if (loads && columns.first == 0)
            compute(call, populate, half->resident, half);
        const struct span rows = rows_of(half, columns);
        slot_begin(&call->stage, slot, view_part(square, rows, columns), loads, PADDING_NONE);
        const struct view block = slot_wait(&call->stage, slot);
        const struct triangle part = {half->uplo, columns.first - rows.first};
        const struct view own = view_part(half->resident, rows, columns);
        entries_copy_triangle(call, part, loads ? own : block, loads ? block : own);
        if (!loads)
            block_store(&call->stage, part);
    }
    stage_close(&call->stage);
}

bool half_matrix_load(struct call *call, struct view source, char uplo, struct half_matrix *half)
{
    *half = (struct half_matrix){source, source, uplo};
    if (source.on_disk) {
        half->resident.base = map_copy(call, mapped_bytes(source));
        half->resident.leading = source.rows;
        half->resident.on_disk = false;
    }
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

void half_matrix_release(struct call *call)
{
    workspace_release(&call->stage.kept);
}
