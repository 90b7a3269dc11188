/* Matrices that are dealt out over a grid of ranks in tiles, as ScaLAPACK's descriptors say. */
#ifndef SPILLWAY_SCALAPACK_MATRIX_H
#define SPILLWAY_SCALAPACK_MATRIX_H

#include "shim/scalapack/scalapack.h"

/* ScaLAPACK's own layout. */
struct descriptor_fields {
    int type, context, rows, columns, tile_rows, tile_columns, first_row_owner, first_column_owner,
        leading;
};

enum { DENSE_DESCRIPTOR = 1 };

struct grid {
    int context;
    int rows, columns;
    int row, column; /* this rank's place */
};

/* A matrix's rows, or its columns. Each rank along that side of the grid gets a tile in turn. */
struct axis {
    int64_t count;
    int64_t tile;
    int ranks;
    int first_owner;
    int own; /* this rank's place */
};

struct matrix {
    int context;
    struct axis rows, columns;
    struct view local; /* this rank's entries */
};

/* How many of the first `count` are this rank's. */
int64_t axis_local(struct axis axis, int64_t count);
bool axis_owns(struct axis axis, int64_t index);

static inline struct span axis_all(struct axis axis)
{
    return (struct span){0, axis.count};
}

/* From `first` to the end. */
static inline struct span axis_from(struct axis axis, int64_t first)
{
    return span_between(first, axis.count);
}

struct matrix matrix_of(const struct descriptor_fields *fields, struct grid grid, void *base,
                        uint32_t element_bytes);
struct descriptor_fields matrix_describe(const struct matrix *matrix);

/* A matrix in its own right. Both spans have to start a tile. */
struct matrix matrix_part(const struct matrix *matrix, struct span rows, struct span columns);

/* Any rectangle of a matrix, as the PBLAS take their operands. */
struct part {
    const struct matrix *matrix;
    struct span rows, columns;
};

static inline struct part part_rows(const struct matrix *matrix, struct span rows)
{
    return (struct part){matrix, rows, axis_all(matrix->columns)};
}

#endif
