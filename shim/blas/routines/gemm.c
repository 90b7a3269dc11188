/* C := alpha*A*B + beta*C */
#include "shim/blas/kernels.h"
#include "shim/blas/product.h"

static void read_gemm(struct reader *reader, struct problem *problem)
{
    const char transpose_a = read_transpose(reader);
    const char transpose_b = read_transpose(reader);
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t k = problem->k = read_size(reader);
    /* In row-major order this is the transposed product, B*A. */
    const bool swapped = reader->row_major;
    problem->alpha = read_scalar(reader, false);
    *(swapped ? &problem->b : &problem->a) = read_operand(reader, transpose_a, m, k);
    *(swapped ? &problem->a : &problem->b) = read_operand(reader, transpose_b, k, n);
    problem->beta = read_scalar(reader, false);
    problem->c = read_matrix(reader, m, n);
    problem->transpose_a = (char)(swapped ? transpose_b : transpose_a);
    problem->transpose_b = (char)(swapped ? transpose_a : transpose_b);
    problem->writes_c = true;
    problem->flops = mul_u64(2, volume(m, n, k));
}

static void update(struct call *call, const struct product *step, int64_t diagonal_row)
{
    (void)diagonal_row;
    kernel_multiply(call, &step->alpha, step->a, step->b, &step->beta, step->c);
}

static bool run_gemm(struct call *call, const struct problem *problem)
{
    multiply_by_tiles(call,
                      &(struct product){.a = {problem->a, problem->transpose_a},
                                        .b = {problem->b, problem->transpose_b},
                                        .c = problem->c,
                                        .alpha = scalar_read(call->element, problem->alpha, false),
                                        .beta = scalar_read(call->element, problem->beta, false),
                                        .update = update});
    return true;
}

DEFINE_MEASURE(gemm)

const struct routine gemm_routine = {.name = "gemm",
                                     .kernels = NEEDS(GEMM),
                                     .narrows_on_heap = true,
                                     .read = read_gemm,
                                     .measure = measure_gemm,
                                     .run = run_gemm};
