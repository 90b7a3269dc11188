#include "shim/scalapack/internal.h"

/* Four arguments in a row: the array, its first row and column counted from 1, its descriptor. */
struct submatrix {
    void *base;
    int64_t first_row, first_column; /* counted from 0 */
    const struct descriptor_fields *fields;
};

static int note(struct request *request, int number)
{
    request->numbers[request->number_count++] = number;
    request->is_valid &= number >= 0;
    return number;
}

static int read_number(struct request *request, const void *word)
{
    return note(request, *(const int *)word);
}

static struct submatrix read_submatrix(struct request *request, void *const *words)
{
    const struct descriptor_fields *fields = words[3];
    const int64_t row = read_number(request, words[1]);
    const int64_t column = read_number(request, words[2]);
    note(request, fields->rows);
    note(request, fields->columns);
    note(request, fields->tile_rows);
    note(request, fields->tile_columns);
    note(request, fields->first_row_owner);
    note(request, fields->first_column_owner);
    return (struct submatrix){words[0], row - 1, column - 1, fields};
}

static bool is_well_described(struct grid grid, struct submatrix sub)
{
    const struct descriptor_fields *fields = sub.fields;
    return fields->type == DENSE_DESCRIPTOR && fields->context == grid.context &&
           fields->tile_rows > 0 && fields->tile_columns > 0 &&
           fields->first_row_owner < grid.rows && fields->first_column_owner < grid.columns &&
           fields->leading > 0 && sub.first_row >= 0 && sub.first_column >= 0 &&
           sub.first_row % fields->tile_rows == 0;
}

/* Widens the submatrix to the left, to the start of a tile. False if the library would object. */
static bool locate(const struct library *library, struct grid grid, struct submatrix sub,
                   int64_t rows, int64_t columns, struct matrix *part)
{
    if (!is_well_described(grid, sub))
        return false;
    const struct matrix all = matrix_of(sub.fields, grid, sub.base, library->element->bytes);
    const bool is_empty = rows == 0 || columns == 0;
    const int64_t first_column = sub.first_column - sub.first_column % all.columns.tile;
    const int64_t end_column = is_empty ? first_column : sub.first_column + columns;
    *part = matrix_part(&all, (struct span){sub.first_row, rows},
                        span_between(first_column, end_column));
    return (all.local.leading >= all.local.rows || all.local.columns == 0) &&
           (is_empty ||
            (sub.first_row + rows <= all.rows.count && end_column <= all.columns.count));
}

static void read_a(const struct library *library, struct request *request, void *const *words,
                   int64_t rows, int64_t columns)
{
    const struct submatrix a = read_submatrix(request, words);
    struct grid *grid = &request->grid;
    grid->context = a.fields->context;
    library->grid_info(grid->context, &grid->rows, &grid->columns, &grid->row, &grid->column);
    request->is_valid = request->is_valid && grid->rows > 0 &&
                        locate(library, *grid, a, rows, columns, &request->a) &&
                        a.fields->tile_rows == a.fields->tile_columns &&
                        a.first_column % a.fields->tile_columns == 0;
    request->a_first_row = a.first_row;
}

static void read_pivots(struct request *request, void *const *words_of_a)
{
    if (!request->is_valid)
        return;
    const struct matrix all = matrix_of(words_of_a[3], request->grid, NULL, 0);
    request->pivots = (int *)words_of_a[4] + axis_local(all.rows, request->a_first_row);
}

/* M N A IA JA DESCA IPIV INFO */
static void read_getrf(const struct library *library, struct request *request, void *const *words)
{
    const int rows = read_number(request, words[0]);
    read_a(library, request, &words[2], rows, read_number(request, words[1]));
    read_pivots(request, &words[2]);
    request->info = words[7];
}

/* N NRHS A IA JA DESCA IPIV B IB JB DESCB INFO */
static void read_gesv(const struct library *library, struct request *request, void *const *words)
{
    const int order = read_number(request, words[0]);
    const int columns = read_number(request, words[1]);
    read_a(library, request, &words[2], order, order);
    read_pivots(request, &words[2]);
    const struct submatrix b = read_submatrix(request, &words[7]);
    request->is_valid = request->is_valid &&
                        locate(library, request->grid, b, order, columns, &request->b) &&
                        request->b.rows.tile == request->a.rows.tile &&
                        request->b.rows.first_owner == request->a.rows.first_owner;
    request->b_first_column = max_i64(0, request->b.columns.count - columns);
    request->info = words[11];
}

/* UPLO N A IA JA DESCA INFO */
static void read_potrf(const struct library *library, struct request *request, void *const *words)
{
    request->uplo = ascii_upper(*(const char *)words[0]);
    note(request, request->uplo == 'U' || request->uplo == 'L' ? request->uplo : -1);
    const int order = read_number(request, words[1]);
    read_a(library, request, &words[2], order, order);
    request->info = words[6];
}

struct request request_read(const struct library *library, enum task task,
                            const struct arguments *arguments)
{
    static __typeof__(read_getrf) *const readers[] = {
        [TASK_getrf] = read_getrf, [TASK_gesv] = read_gesv, [TASK_potrf] = read_potrf};
    struct request request = {.task = task, .is_valid = true};
    readers[task](library, &request, arguments->words);
    return request;
}

struct call_shape request_shape(const struct library *library, const struct request *request)
{
    struct call_shape shape = {.routine = library->record_id};
    if (!request->is_valid)
        return shape;
    const int64_t rows = request->a.rows.count;
    const int64_t columns = request->a.columns.count;
    const int64_t sides = request->b.columns.count - request->b_first_column;
    const uint64_t flops = request->task == TASK_potrf
                               ? volume(rows, rows, rows) / 3
                               : add_u64(lu_flops(rows, columns), volume(2 * rows, rows, sides));
    shape.m = (uint64_t)rows;
    shape.n = (uint64_t)(request->task == TASK_gesv ? sides : columns);
    shape.flops = mul_u64(flops, library->element->is_complex ? 4 : 1) /
                  (uint64_t)(request->grid.rows * request->grid.columns);
    shape.operand_bytes = add_u64(view_bytes(request->a.local), view_bytes(request->b.local));
    return shape;
}
