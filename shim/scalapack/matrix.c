#include "shim/scalapack/matrix.h"

int64_t axis_local(struct axis axis, int64_t count)
{
    const int64_t round = axis.tile * axis.ranks;
    const int64_t place = (axis.own - axis.first_owner + axis.ranks) % axis.ranks;
    return count / round * axis.tile +
           min_i64(axis.tile, max_i64(0, count % round - place * axis.tile));
}

static int owner_of(struct axis axis, int64_t index)
{
    return (int)((axis.first_owner + index / axis.tile) % axis.ranks);
}

bool axis_owns(struct axis axis, int64_t index)
{
    return owner_of(axis, index) == axis.own;
}

struct matrix matrix_of(const struct descriptor_fields *fields, struct grid grid, void *base,
                        uint32_t element_bytes)
{
    const struct axis rows = {fields->rows, fields->tile_rows, grid.rows, fields->first_row_owner,
                              grid.row};
    const struct axis columns = {fields->columns, fields->tile_columns, grid.columns,
                                 fields->first_column_owner, grid.column};
    const struct view local = {.base = base,
                               .rows = axis_local(rows, rows.count),
                               .columns = axis_local(columns, columns.count),
                               .leading = fields->leading,
                               .element_bytes = element_bytes};
    return (struct matrix){grid.context, rows, columns, local};
}

/* A rank with no entries may have been given any leading dimension. */
struct descriptor_fields matrix_describe(const struct matrix *matrix)
{
    return (struct descriptor_fields){
        .type = DENSE_DESCRIPTOR,
        .context = matrix->context,
        .rows = (int)matrix->rows.count,
        .columns = (int)matrix->columns.count,
        .tile_rows = (int)matrix->rows.tile,
        .tile_columns = (int)matrix->columns.tile,
        .first_row_owner = matrix->rows.first_owner,
        .first_column_owner = matrix->columns.first_owner,
        .leading = (int)max_i64(1, max_i64(matrix->local.leading, matrix->local.rows))};
}

static struct span local_span(struct axis axis, struct span span)
{
    return span_between(axis_local(axis, span.first), axis_local(axis, span_end(span)));
}

static struct axis axis_part(struct axis axis, struct span span)
{
    axis.first_owner = owner_of(axis, span.first);
    axis.count = span.count;
    return axis;
}

struct matrix matrix_part(const struct matrix *matrix, struct span rows, struct span columns)
{
    return (struct matrix){matrix->context, axis_part(matrix->rows, rows),
                           axis_part(matrix->columns, columns),
                           view_part(matrix->local, local_span(matrix->rows, rows),
                                     local_span(matrix->columns, columns))};
}
