/*
 * y := alpha*A*x + beta*y, for gemv's general A and for the triangle of symv and hemv. There is too
 * little arithmetic to pay for a copy, so everything is used where it lies. A panel at a time, all
 * the BLAS's threads make one pass over A in order. The pager reads ahead of such a pass, and keeps
 * what fits for the next call.
 */
#include "shim/blas/routines/internal.h"

const struct kernel gemv_kernel = {"gemv", .cblas_form = "tiinmiminmi"};
const struct kernel symv_kernel = {"symv", "hemv", .cblas_form = "uinmiminmi"};

enum { Y = 1, X = 3 }; /* the problem's operands. Each is one row, unless it has no gaps */

/* However far apart the threads drift within a panel, the smallest window holds it. */
#define PANEL_BYTES (2 * CHUNK_BYTES)

struct vector {
    struct view entries;
    int64_t increment; /* if it is negative, the first entry lies last */
};

static struct view read_vector(struct reader *reader, int64_t length, int64_t *increment)
{
    struct view view = {read_pointer(reader),   length, 1, max_i64(1, length),
                        reader->element->bytes, false};
    *increment = read_integer(reader);
    require(reader, *increment != 0 && *increment != INT64_MIN);
    if (!reader->bad && *increment != 1)
        view = (struct view){view.base,          1,    length, max_i64(*increment, -*increment),
                             view.element_bytes, false};
    return view;
}

/* From X on. */
static void read_vectors(struct reader *reader, struct problem *problem)
{
    const struct view a = problem->a;
    const bool is_plain = problem->transpose_a == 'N';
    problem->operands[X] =
        read_vector(reader, is_plain ? a.columns : a.rows, &problem->increment_x);
    problem->beta = read_scalar(reader, false);
    problem->operands[Y] =
        read_vector(reader, is_plain ? a.rows : a.columns, &problem->increment_y);
    problem->writes[Y] = true;
    problem->unsupported |= view_is_empty(a); /* for which the library touches nothing */
    problem->flops = volume(a.rows, a.columns, 2);
}

/* A row-major call can ask for the stored matrix's conjugate, which Fortran's BLAS can't apply. */
static void read_gemv(struct reader *reader, struct problem *problem)
{
    const char flag = read_transpose(reader);
    problem->m = read_size(reader);
    problem->n = read_size(reader);
    problem->alpha = read_scalar(reader, false);
    problem->a = read_matrix(reader, problem->m, problem->n);
    problem->transpose_a = (char)(!reader->row_major ? flag : flag == 'N' ? 'T' : 'N');
    problem->unsupported = reader->row_major && flag == 'C' && reader->element->is_complex;
    read_vectors(reader, problem);
}

static void read_symv(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    const int64_t order = problem->m = problem->n = read_size(reader);
    problem->alpha = read_scalar(reader, false);
    problem->a = read_matrix(reader, order, order);
    problem->unsupported = reader->row_major && reader->element->is_complex;
    read_vectors(reader, problem);
}

static void *address_of(struct vector vector, struct span span)
{
    if (vector.increment == 1)
        return view_at(vector.entries, span.first, 0);
    return view_at(
        vector.entries, 0,
        (vector.increment > 0 ? span : span_mirrored(span, vector.entries.columns)).first);
}

struct pass {
    struct call *call;
    const struct problem *problem;
    struct vector x, y;
    union scalar alpha;
};

static void run_gemv_kernel(struct pass *pass, struct operand a, void *x, int64_t increment,
                            struct span rows)
{
    kernel_run(pass->call, &gemv_kernel,
               ARGUMENTS(&a.flag, &a.stored.rows, &a.stored.columns, &pass->alpha, a.stored.base,
                         &a.stored.leading, x, &increment, WORD(&pass->call->element->one),
                         address_of(pass->y, rows), &pass->y.increment, FLAG_LENGTH));
}

/* For some shapes, OpenBLAS's complex gemv reads one entry past the end of x. So it gets a copy. */
static void add_with_copies(struct pass *pass, struct view a, struct span rows, struct span columns)
{
    enum { MOST_ENTRIES = 256 };
    union scalar copy[MOST_ENTRIES + 1] = {0};
    for (int64_t done = 0; done < columns.count; done += MOST_ENTRIES) {
        const struct span part = {done, min_i64(MOST_ENTRIES, columns.count - done)};
        for (int64_t i = 0; i < part.count; i++)
            memcpy((char *)copy + i * a.element_bytes,
                   address_of(pass->x, (struct span){columns.first + done + i, 1}),
                   a.element_bytes);
        run_gemv_kernel(pass, as_stored(view_columns(a, part)), copy, 1, rows);
    }
}

/* y(rows) += alpha*A*x(columns) for a resident A. With `uplo`, it is a square on the diagonal. */
static void add_product(struct pass *pass, struct operand a, char uplo, struct span rows,
                        struct span columns)
{
    struct call *call = pass->call;
    if (view_is_empty(a.stored))
        return;
    if (uplo)
        kernel_run(call, &symv_kernel,
                   ARGUMENTS(&uplo, &a.stored.rows, &pass->alpha, a.stored.base, &a.stored.leading,
                             address_of(pass->x, columns), &pass->x.increment,
                             WORD(&call->element->one), address_of(pass->y, rows),
                             &pass->y.increment, FLAG_LENGTH));
    else if (a.flag == 'N' && call->element->is_complex)
        add_with_copies(pass, a.stored, rows, columns);
    else
        run_gemv_kernel(pass, a, address_of(pass->x, columns), pass->x.increment, rows);
    call_advance(call, volume(rows.count, columns.count, 2));
}

static void add_panel(struct pass *pass, const struct panel *panel)
{
    const char uplo = pass->problem->uplo, flag = pass->problem->transpose_a;
    if (!uplo) {
        add_product(pass, (struct operand){panel->view, flag}, '\0',
                    flag == 'N' ? panel->rows : panel->columns,
                    flag == 'N' ? panel->columns : panel->rows);
        return;
    }
    const struct panel_parts a = panel_parts_of(&(struct panel_walk){.uplo = uplo}, panel);
    add_product(pass, as_stored(a.diagonal), uplo, panel->columns, panel->columns);
    add_product(pass, as_stored(a.beside), '\0', a.beside_rows, panel->columns);
    add_product(pass, (struct operand){a.beside, 'C'}, '\0', panel->columns, a.beside_rows);
}

static int64_t width_of_panels(struct view a)
{
    return panel_columns_allowed((int64_t)panel_columns(PANEL_BYTES, view_column_bytes(a)));
}

static void multiply_in_place(struct call *call, struct view a, void *context)
{
    struct pass *pass = context;
    const char uplo = pass->problem->uplo;
    const union scalar beta = scalar_read(call->element, pass->problem->beta, false);
    kernel_scale(call, &beta, pass->y.entries);
    const int64_t end = element_is_zero(call->element, &pass->alpha) ? 0 : a.columns;
    const int64_t width = width_of_panels(a);
    /* Very long columns are split, so that the piece of the vector beside them stays resident. */
    const int64_t height = uplo ? a.rows : (int64_t)(PANEL_BYTES / a.element_bytes);
    for (int64_t top = 0; top < a.rows; top += height) {
        for (int64_t first = 0; first < end; first += width) {
            const struct span columns = {first, min_i64(width, end - first)};
            const struct span rows =
                span_common(triangle_rows(uplo, columns, a.rows), (struct span){top, height});
            add_panel(pass, &(struct panel){rows, columns, view_part(a, rows, columns)});
        }
    }
}

static bool run_gemv(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    struct pass pass = {call,
                        problem,
                        {problem->operands[X], problem->increment_x},
                        {problem->operands[Y], problem->increment_y},
                        scalar_read(call->element, problem->alpha, false)};
    lease_block(call, &(struct estimate){.fixed_bytes = call->cost.fixed_bytes}, 1, 1);
    note_tiling(call,
                (struct tiling){(uint64_t)a.rows, 1, (uint64_t)width_of_panels(a), SLICING_NONE});
    call->backend->begin_paging(call, a.is_staged ? view_bytes(a) / (problem->uplo ? 2 : 1) : 0, 0);
    compute(call, multiply_in_place, a, &pass);
    return true;
}

DEFINE_ROUTINE(gemv, read_gemv, run_gemv,
               .signature = "TRANS M N ALPHA A LDA X() INCX=1 BETA Y() INCY=1",
               .kernels = {&gemv_kernel, &gemm_kernel});

#define DEFINE_SYMMETRIC(routine_name)                                                             \
    DEFINE_ROUTINE(routine_name, read_symv, run_gemv,                                              \
                   .signature = "UPLO N ALPHA A LDA X() INCX=1 BETA Y() INCY=1",                   \
                   .kernels = {&symv_kernel, &gemv_kernel, &gemm_kernel});

DEFINE_SYMMETRIC(symv)
DEFINE_SYMMETRIC(hemv)
