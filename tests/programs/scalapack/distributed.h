/* A grid of ranks, and matrices on it in any precision. */
#ifndef DISTRIBUTED_H
#define DISTRIBUTED_H

#include <complex.h>
#include <float.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef double complex number;

void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
void Cblacs_gridexit(int);
void Cblacs_exit(int);
void Cigsum2d(int, const char *, const char *, int, int, int *, int, int, int);
void Czgsum2d(int, const char *, const char *, int, int, number *, int, int, int);
void Cigamx2d(int, const char *, const char *, int, int, int *, int, int *, int *, int, int, int);
int numroc_(const int *, const int *, const int *, const int *, const int *);

enum { TYPE, CONTEXT, ROWS, COLUMNS, TILE_ROWS, TILE_COLUMNS, ROW_OWNER, COLUMN_OWNER, LEADING };

/* The rows and columns that follow a submatrix. */
enum { MARGIN = 3 };

static struct {
    int context, rows, columns, row, column;
} grid;
static char precision;
static const char *current_case;

/* A submatrix, and all that this rank has of the matrix around it. */
struct distributed {
    char *base;
    int first_row, first_column; /* counted from 1 */
    int fields[9];
    int rows, columns;
    int local_rows, local_columns;
};

#define SUBMATRIX(matrix)                                                                          \
    (matrix).base, &(matrix).first_row, &(matrix).first_column, (matrix).fields

/* A local entry, with its row and column in the submatrix. It starts as all zeroes. */
struct place {
    size_t next;
    int row, column;
};

static void require(bool holds, const char *complaint)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", current_case, complaint);
        exit(1);
    }
}

/* False if this rank is left over. */
static bool join_grid(int rows, int columns)
{
    Cblacs_get(-1, 0, &grid.context);
    Cblacs_gridinit(&grid.context, "Column", rows, columns);
    Cblacs_gridinfo(grid.context, &grid.rows, &grid.columns, &grid.row, &grid.column);
    return grid.row >= 0;
}

static void sum_over_grid(number *x, int count)
{
    if (count > 0)
        Czgsum2d(grid.context, "All", " ", count, 1, x, count, -1, -1);
}

static bool is_single(void)
{
    return precision == 's' || precision == 'c';
}

static size_t parts(void)
{
    return precision == 'c' || precision == 'z' ? 2 : 1;
}

static double epsilon(void)
{
    return is_single() ? FLT_EPSILON : DBL_EPSILON;
}

/* It is exact in every precision. */
static number noise(int row, int column)
{
    uint64_t bits = ((uint64_t)row << 32) + (uint64_t)column + 1;
    for (int round = 0; round < 3; round++)
        bits = (bits ^ bits >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    const double real = (double)(bits >> 44) / 0x1p20 - 0.5;
    const double imaginary = (double)(bits >> 24 & 0xfffff) / 0x1p20 - 0.5;
    return parts() == 2 ? real + imaginary * I : real;
}

static size_t entry_count(const struct distributed *matrix)
{
    return (size_t)matrix->fields[LEADING] * (size_t)matrix->local_columns;
}

/* With an offset, another rank has the first tile, and there is a gap between the columns. */
static struct distributed distribute(int rows, int columns, int tile_rows, int tile_columns,
                                     int offset, int columns_before)
{
    struct distributed matrix = {.first_row = offset * tile_rows + 1,
                                 .first_column = columns_before + 1,
                                 .fields = {1, grid.context, offset * tile_rows + rows + MARGIN,
                                            columns_before + columns + MARGIN, tile_rows,
                                            tile_columns, offset % grid.rows,
                                            offset % grid.columns},
                                 .rows = rows,
                                 .columns = columns};
    int *fields = matrix.fields;
    fields[ROWS] -= offset == 0 && rows > 0 ? MARGIN : 0;
    matrix.local_rows =
        numroc_(&fields[ROWS], &tile_rows, &grid.row, &fields[ROW_OWNER], &grid.rows);
    matrix.local_columns = numroc_(&fields[COLUMNS], &tile_columns, &grid.column,
                                   &fields[COLUMN_OWNER], &grid.columns);
    fields[LEADING] = matrix.local_rows + offset + (matrix.local_rows == 0);
    matrix.base = malloc((entry_count(&matrix) + 1) * parts() * (is_single() ? 4 : 8));
    require(matrix.base, "no memory");
    return matrix;
}

static int global_index(int local, int tile, int own, int first_owner, int ranks)
{
    return (local / tile * ranks + (own - first_owner + ranks) % ranks) * tile + local % tile;
}

/* The gap between the columns counts as lying above the submatrix. */
static int row_of(const struct distributed *matrix, int local)
{
    const int *fields = matrix->fields;
    const int row = global_index(local, fields[TILE_ROWS], grid.row, fields[ROW_OWNER], grid.rows);
    return local < matrix->local_rows ? row - (matrix->first_row - 1) : -1;
}

static bool next_place(const struct distributed *matrix, struct place *at)
{
    const int *fields = matrix->fields;
    if (at->next == entry_count(matrix))
        return false;
    at->row = row_of(matrix, (int)(at->next % (size_t)fields[LEADING]));
    at->column = global_index((int)(at->next / (size_t)fields[LEADING]), fields[TILE_COLUMNS],
                              grid.column, fields[COLUMN_OWNER], grid.columns) -
                 (matrix->first_column - 1);
    at->next++;
    return true;
}

static number get(const struct distributed *matrix, struct place at)
{
    double values[2] = {0};
    for (size_t part = 0, i = (at.next - 1) * parts(); part < parts(); part++, i++)
        values[part] = is_single() ? ((float *)matrix->base)[i] : ((double *)matrix->base)[i];
    return values[0] + values[1] * I;
}

static void put(struct distributed *matrix, struct place at, number value)
{
    for (size_t part = 0, i = (at.next - 1) * parts(); part < parts(); part++, i++) {
        if (is_single())
            ((float *)matrix->base)[i] = (float)(part ? cimag(value) : creal(value));
        else
            ((double *)matrix->base)[i] = part ? cimag(value) : creal(value);
    }
}

static uint32_t digest_of(const struct distributed *matrix)
{
    uint32_t digest = 0;
    for (size_t i = 0; i < entry_count(matrix) * parts() * (is_single() ? 1 : 2); i++) {
        uint32_t word = 0;
        memcpy(&word, matrix->base + 4 * i, 4);
        digest = (digest ^ digest >> 15) * 31 + word;
    }
    return digest;
}

#endif
