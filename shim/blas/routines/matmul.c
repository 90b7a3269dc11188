/* gfortran's MATMUL on matrices. The program may have no BLAS, so tiles go to MATMUL too. */
#include "shim/blas/loops/loops.h"

#include <stddef.h>
#include <stdlib.h>

enum { GFORTRAN_REAL = 3, GFORTRAN_COMPLEX = 4, PIECE_ORDER = 512, STACK_PIECE_ORDER = 24 };

/* The result is allocated here only for calls that might be blocked. */
#define LEAST_ALLOCATED_BYTES (4 * KIB)

/* An array descriptor since gfortran 8. One of rank 1 ends after its first dimension. */
struct array {
    char *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank;
    signed char type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[2];
};

static int64_t extent(const struct array *array, size_t dimension)
{
    return max_i64(0, array->dimensions[dimension].upper - array->dimensions[dimension].lower + 1);
}

static struct array array_of(struct operand operand, const struct element *element)
{
    const struct view view = operand.stored;
    const bool transposed = operand.flag != 'N';
    return (struct array){
        .base = view.base,
        .element_bytes = view.element_bytes,
        .rank = 2,
        .type = element->is_complex ? GFORTRAN_COMPLEX : GFORTRAN_REAL,
        .span = view.element_bytes,
        .dimensions = {{transposed ? view.leading : 1, 0, operand_rows(operand) - 1},
                       {transposed ? 1 : view.leading, 0, operand_columns(operand) - 1}}};
}

/* Sets `unsupported` unless one dimension of the matrix is contiguous. */
static struct operand operand_of(const struct array *array, struct problem *problem)
{
    const bool transposed = array->dimensions[0].stride != 1 ||
                            (extent(array, 0) > 1 && array->dimensions[1].stride == 1);
    struct view view = {.base = array->base,
                        .rows = extent(array, transposed),
                        .columns = extent(array, !transposed),
                        .leading = array->dimensions[!transposed].stride,
                        .element_bytes = (uint32_t)array->element_bytes};
    if (array->dimensions[transposed].stride != 1 || view.leading < view.rows) {
        problem->unsupported = true;
        view.leading = view.rows;
    }
    return (struct operand){view, transposed ? 'T' : 'N'};
}

/* An older descriptor has its rank and type where this one has the element's size. */
static bool is_matrix(const struct array *array, const struct element *element)
{
    return array->element_bytes == element->bytes && array->version == 0 && array->rank == 2;
}

/* As the library would, which then takes the result for one that the program passed. */
static void allocate_result(struct array *result, struct view shape, const struct element *element)
{
    shape.base = malloc(view_bytes(shape));
    if (!shape.base)
        return;
    const struct array filled = array_of(as_stored(shape), element);
    result->base = filled.base;
    result->offset = 0;
    memcpy(result->dimensions, filled.dimensions, sizeof filled.dimensions);
}

static void read_matmul(struct reader *reader, struct problem *problem)
{
    struct array *result = read_pointer(reader);
    const struct array *left = read_pointer(reader);
    const struct array *right = read_pointer(reader);
    /* With -fexternal-blas it calls gemm, which is blocked in its turn. */
    problem->unsupported = (int32_t)(intptr_t)read_pointer(reader) != 0;
    (void)read_pointer(reader); /* from what size, */
    (void)read_pointer(reader); /* and which gemm */
    problem->writes_c = true;
    if (!is_matrix(left, reader->element) || !is_matrix(right, reader->element))
        return;
    const struct operand a = operand_of(left, problem);
    const struct operand b = operand_of(right, problem);
    const int64_t m = problem->m = operand_rows(a);
    const int64_t n = problem->n = operand_columns(b);
    const int64_t k = problem->k = operand_columns(a);
    problem->a = a.stored;
    problem->b = b.stored;
    problem->transpose_a = a.flag;
    problem->transpose_b = b.flag;
    problem->flops = mul_u64(2, volume(m, n, k));
    reader->bad |= operand_rows(b) != k;

    const struct view shape = {
        .rows = m, .columns = n, .leading = m, .element_bytes = reader->element->bytes};
    if (!result->base && !reader->bad && view_bytes(shape) >= LEAST_ALLOCATED_BYTES)
        allocate_result(result, shape, reader->element);
    if (!result->base)
        return;
    struct array described = *result; /* a caller need not fill in the result's type */
    described.element_bytes = reader->element->bytes;
    const struct operand c = operand_of(&described, problem);
    reader->bad |= operand_rows(c) != m || operand_columns(c) != n;
    problem->unsupported |= c.flag != 'N' || k == 0;
    problem->c = c.stored;
}

static void multiply(const struct call *call, struct operand a, struct operand b, struct view c)
{
    struct array arrays[] = {array_of(as_stored(c), call->element), array_of(a, call->element),
                             array_of(b, call->element)};
    call_with(call->binding->real, ARGUMENTS(&arrays[0], &arrays[1], &arrays[2], NULL, NULL, NULL));
}

static void add_floats(float *sums, const float *terms, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

static void add_doubles(double *sums, const double *terms, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        sums[i] += terms[i];
}

static void add(struct view sum, struct view term, const struct element *element)
{
    const int64_t reals = element->is_complex ? 2 * sum.rows : sum.rows;
    for (int64_t column = 0; column < sum.columns; column++) {
        void *to = view_at(sum, 0, column);
        const void *from = view_at(term, 0, column);
        if (element->is_single)
            add_floats(to, from, reals);
        else
            add_doubles(to, from, reals);
    }
}

/* MATMUL can't accumulate, and clears its result's padding; so it fills pieces of our own. */
static void update(struct call *call, const struct product *step)
{
    const struct view c = step->c;
    const struct span depth = {0, operand_columns(step->a)};
    const bool first = scalar_equals(call->element, &step->beta, &call->element->zero);
    union scalar on_stack[STACK_PIECE_ORDER * STACK_PIECE_ORDER] = {0};
    struct view piece = view_part(c, (struct span){0, min_i64(c.rows, PIECE_ORDER)},
                                  (struct span){0, min_i64(c.columns, PIECE_ORDER)});
    piece = resident(call, piece, USE_SCRATCH);
    const int64_t order = piece.base ? PIECE_ORDER : STACK_PIECE_ORDER;
    piece.base = piece.base ? piece.base : (char *)on_stack;
    for (int64_t column = 0; column < c.columns; column += order) {
        for (int64_t row = 0; row < c.rows; row += order) {
            const struct span rows = {row,
                                      piece.rows = piece.leading = min_i64(order, c.rows - row)};
            const struct span columns = {column,
                                         piece.columns = min_i64(order, c.columns - column)};
            multiply(call, operand_part(step->a, rows, depth),
                     operand_part(step->b, depth, columns), piece);
            if (first)
                view_copy(view_part(c, rows, columns), piece);
            else
                add(view_part(c, rows, columns), piece, call->element);
        }
    }
    call_advance(call, 2 * volume(c.rows, c.columns, depth.count));
}

static bool run_matmul(struct call *call, const struct problem *problem)
{
    call->cost.fixed_bytes += (uint64_t)PIECE_ORDER * PIECE_ORDER * call->element->bytes;
    multiply_by_tiles(call, &(struct product){.a = {problem->a, problem->transpose_a},
                                              .b = {problem->b, problem->transpose_b},
                                              .c = problem->c,
                                              .alpha = call->element->one,
                                              .beta = call->element->zero,
                                              .update = update});
    return true;
}

extern const struct routine gemm_routine;

DEFINE_ROUTINE(matmul, read_matmul, run_matmul, .described_as = &gemm_routine);
