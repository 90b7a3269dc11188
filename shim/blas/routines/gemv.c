/*
 * y := alpha*A*x + beta*y, for gemv's general A and for the triangle of symv and hemv. A call makes
 * one pass over A. As many of its columns as fit are used where they lie, and so are still resident
 * for the next call. The rest stream through in small tiles. The vectors are used where they lie.
 */
#include "shim/blas/engine/blocks.h"
#include "shim/blas/engine/panels.h"
#include "shim/spill/chunk.h"

static const struct kernel gemv_kernel = {"gemv", .cblas_form = "tiinmiminmi"};
static const struct kernel symv_kernel = {"symv", "hemv", .cblas_form = "uinmiminmi"};

enum { Y = 1, X = 3 }; /* the problem's operands. Each is one row, unless it has no gaps */

/* The disk is near its full speed with the largest tile, and each takes room from resident columns.
 */
#define LEAST_TILE_BYTES (256 * KIB)
#define MOST_TILE_BYTES (4 * MIB)
enum { TILE_PART = 32 }; /* of the budget */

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

/* A row-major call can ask for the conjugate of the stored matrix, which Fortran's BLAS can't
 * apply. */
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
    if (view_is_empty(a.stored) || call->dry)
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

/* The first tile of these columns, from `first_row` down. A general column is cut if it is long. */
static struct panel tile_at(const struct pass *pass, struct span columns, int64_t first_row)
{
    const struct view a = pass->problem->a;
    const char uplo = pass->problem->uplo;
    const int64_t most_rows = (int64_t)(pass->call->panel_bytes / a.element_bytes);
    int64_t width = panel_width(pass->call, a);
    width *= dry_run_merged_parts(pass->call->dry, width, a.columns);
    columns.count = min_i64(columns.count, width);
    const struct span rows = uplo || !a.on_disk || pass->call->dry
                                 ? triangle_rows(uplo, columns, a.rows)
                                 : (struct span){first_row, min_i64(most_rows, a.rows - first_row)};
    return (struct panel){rows, columns, view_part(a, rows, columns)};
}

static struct panel tile_after(const struct pass *pass, const struct panel *tile, int64_t end)
{
    const bool ends_columns = pass->problem->uplo || span_end(tile->rows) == pass->problem->a.rows;
    return ends_columns ? tile_at(pass, span_between(span_end(tile->columns), end), 0)
                        : tile_at(pass, tile->columns, span_end(tile->rows));
}

/* A little of the resident columns is done beside each tile, while the next one loads. */
static void add_all(struct pass *pass, struct span resident, struct span streamed)
{
    struct stage *stage = &pass->call->stage;
    struct view a = pass->problem->a;
    a.on_disk = false;
    struct panel tile = tile_at(pass, streamed, 0);
    for (int64_t done = 0; done < resident.count || tile.columns.count > 0;) {
        const double share =
            span_end(tile.columns) >= span_end(streamed)
                ? 1
                : (double)(span_end(tile.columns) - streamed.first) / (double)streamed.count;
        const int64_t due = max_i64(done, (int64_t)(share * (double)resident.count));
        if (tile.columns.count > 0) {
            const struct panel next = tile_after(pass, &tile, span_end(streamed));
            tile.view = stream_take(stage, &stage->left, tile.view, next.view);
            add_panel(pass, &tile);
            tile = next;
        }
        const struct span columns = {resident.first + done, due - done};
        const struct span rows = triangle_rows(pass->problem->uplo, columns, a.rows);
        add_panel(pass, &(struct panel){rows, columns, view_part(a, rows, columns)});
        done = due;
    }
}

/* The longest columns that fit beside the tiles. Vectors that are on disk need the room more. */
static struct span resident_columns(const struct problem *problem, uint64_t room_bytes)
{
    const struct view a = problem->a;
    const bool keeps = a.on_disk && !problem->operands[X].on_disk &&
                       !problem->operands[Y].on_disk &&
                       panel_columns_allowed(a.columns) == a.columns;
    const uint64_t stride_bytes = mul_u64((uint64_t)a.leading, a.element_bytes);
    const int64_t count =
        (int64_t)min_u64((uint64_t)a.columns, sub_u64(room_bytes, 2 * CHUNK_BYTES) / stride_bytes);
    const struct span first = {0, keeps ? count : 0};
    return problem->uplo == 'U' ? span_mirrored(first, a.columns) : first;
}

static bool run_gemv(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    struct pass pass = {call,
                        problem,
                        {problem->operands[X], problem->increment_x},
                        {problem->operands[Y], problem->increment_y},
                        scalar_read(call->element, problem->alpha, false)};
    const uint64_t column_bytes = padded_bytes(view_column_bytes(a), PADDING_TO_READ);
    const uint64_t budget_bytes = budget_less_spare(call_budget(call, 0).selected_bytes);
    const uint64_t tile_bytes =
        min_u64(max_u64(budget_bytes / TILE_PART, LEAST_TILE_BYTES), MOST_TILE_BYTES);
    call->panel_bytes = problem->uplo ? max_u64(tile_bytes, column_bytes) : tile_bytes;
    struct estimate estimate = {.fixed_bytes = call->cost.fixed_bytes +
                                               (a.on_disk ? 2 * call->panel_bytes : 0)};
    const struct span resident =
        resident_columns(problem, sub_u64(budget_bytes, estimate.fixed_bytes));
    struct view kept = view_columns(a, resident);
    estimate.fixed_bytes += resident.count > 0 ? footprint_of(call, kept) : 0;
    if (resident.count > 0) /* before the lease, which would have them evicted to make room */
        call_pin(call, &kept);
    lease_block(call, &estimate, 1, 1);
    note_tiling(call,
                (struct tiling){(uint64_t)a.rows, 1, a.on_disk ? (uint64_t)panel_width(call, a) : 0,
                                SLICING_NONE});
    const union scalar beta = scalar_read(call->element, problem->beta, false);
    kernel_scale(call, &beta, pass.y.entries);
    if (!element_is_zero(call->element, &pass.alpha))
        add_all(&pass, resident,
                problem->uplo == 'U' ? span_between(0, resident.first)
                                     : span_between(resident.count, a.columns));
    return true;
}

DEFINE_MEASURE(gemv)
DEFINE_MEASURE(symv)

const struct routine gemv_routine = {.name = "gemv",
                                     .signature =
                                         "TRANS M N ALPHA A LDA X() INCX=1 BETA Y() INCY=1",
                                     .kernels = {&gemv_kernel, &gemm_kernel},
                                     .read = read_gemv,
                                     .measure = measure_gemv,
                                     .run = run_gemv};

#define DEFINE_SYMMETRIC(routine_name)                                                             \
    const struct routine routine_name##_routine = {                                                \
        .name = #routine_name,                                                                     \
        .signature = "UPLO N ALPHA A LDA X() INCX=1 BETA Y() INCY=1",                              \
        .kernels = {&symv_kernel, &gemv_kernel, &gemm_kernel},                                     \
        .read = read_symv,                                                                         \
        .measure = measure_symv,                                                                   \
        .run = run_gemv};

DEFINE_SYMMETRIC(symv)
DEFINE_SYMMETRIC(hemv)
