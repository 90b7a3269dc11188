/*
 * One triangle of C := alpha*A*B' + alpha*B*A' + beta*C. In her2k, the transposes and the second
 * alpha are conjugated, and beta is real. Each term is a product of its own, by tiles. The diagonal
 * gets both terms with the first, since only their sum is real.
 */
#include "shim/blas/loops/loops.h"

static const struct kernel syr2k_kernel = {"syr2k", .cblas_form = "utiinmiminmi"};
static const struct kernel her2k_kernel = {"her2k", .cblas_form = "utiinmimirmi"};

static void read_update(struct reader *reader, struct problem *problem, bool hermitian)
{
    const char transposed = hermitian ? 'C' : 'T';
    problem->uplo = read_uplo(reader);
    const char flag = read_transpose(reader);
    reader->bad |= reader->element->is_complex && flag != 'N' && flag != transposed;
    const int64_t n = problem->m = problem->n = read_size(reader);
    const int64_t k = problem->k = read_size(reader);
    problem->alpha = read_scalar(reader, false);
    /* In row-major order this is the transposed sum, in which her2k's terms trade places. */
    *(reader->row_major ? &problem->b : &problem->a) = read_operand(reader, flag, n, k);
    *(reader->row_major ? &problem->a : &problem->b) = read_operand(reader, flag, n, k);
    problem->beta = read_scalar(reader, hermitian);
    problem->c = read_matrix(reader, n, n);
    problem->transpose_a = (char)((flag == 'N') != reader->row_major ? 'N' : transposed);
    problem->writes_c = true;
    problem->flops = mul_u64(2, volume(n, n, k));
}

/* By halves, down to single entries of the diagonal. Those go to `kernel`, unless it is NULL. */
static void update_square(struct call *call, const struct product *square,
                          const struct kernel *kernel)
{
    struct view c = square->c;
    if (c.rows == 1) {
        struct product entry = *square;
        if (kernel)
            kernel_run(call, kernel,
                       ARGUMENTS(&entry.uplo, &entry.a.flag, &c.rows,
                                 INTEGER(operand_columns(entry.a)), &entry.alpha,
                                 entry.a.stored.base, &entry.a.stored.leading, entry.b.stored.base,
                                 &entry.b.stored.leading, &entry.beta, c.base, &c.leading,
                                 FLAG_LENGTH, FLAG_LENGTH));
        return;
    }
    const struct span halves[] = {{0, c.rows / 2}, span_between(c.rows / 2, c.rows)};
    const bool lower = square->uplo == 'L';
    product_multiply_part(call, square, halves[lower], halves[!lower]);
    for (size_t i = 0; i < 2; i++) {
        const struct product half = product_part(square, halves[i], halves[i]);
        update_square(call, &half, kernel);
    }
}

static void update(struct call *call, const struct product *step)
{
    const struct product square = product_multiply_beside_diagonal(call, step);
    if (!view_is_empty(square.c))
        update_square(call, &square, step->kernel);
}

static bool run_update(struct call *call, const struct problem *problem, bool hermitian)
{
    const struct element *element = call->element;
    const char flag = problem->transpose_a;
    const char other = (char)(flag != 'N' ? 'N' : hermitian ? 'C' : 'T');
    struct product term = {.a = {problem->a, flag},
                           .b = {problem->b, other},
                           .c = problem->c,
                           .alpha = scalar_read(element, problem->alpha, false),
                           .beta = scalar_read(element, problem->beta, hermitian),
                           .uplo = problem->uplo,
                           .update = update,
                           .kernel = hermitian ? &her2k_kernel : &syr2k_kernel};
    multiply_by_tiles(call, &term);
    if (problem->k == 0 || element_is_zero(element, &term.alpha))
        return true;
    term.a.stored = problem->b;
    term.b.stored = problem->a;
    if (hermitian)
        real_set(element, &term.alpha, 1, -real_get(element, &term.alpha, 1));
    term.beta = element->one;
    term.kernel = NULL;
    multiply_by_tiles(call, &term);
    return true;
}

#define DEFINE_UPDATE(routine_name, hermitian)                                                     \
    static void read_##routine_name(struct reader *reader, struct problem *problem)                \
    {                                                                                              \
        read_update(reader, problem, hermitian);                                                   \
    }                                                                                              \
    static bool run_##routine_name(struct call *call, const struct problem *problem)               \
    {                                                                                              \
        return run_update(call, problem, hermitian);                                               \
    }                                                                                              \
    DEFINE_ROUTINE(routine_name, read_##routine_name, run_##routine_name,                          \
                   .signature = "UPLO TRANS N K ALPHA A LDA B LDB BETA C LDC",                     \
                   .kernels = {&routine_name##_kernel, &gemm_kernel});

DEFINE_UPDATE(syr2k, false)
DEFINE_UPDATE(her2k, true)
