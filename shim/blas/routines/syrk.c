/* One triangle of C := alpha*A*A' + beta*C, where herk's A' is conjugated and its scalars real. */
#include "shim/blas/loops/loops.h"

static void read_update(struct reader *reader, struct problem *problem, bool hermitian)
{
    const char transposed = hermitian ? 'C' : 'T';
    problem->uplo = read_uplo(reader);
    const char flag = read_transpose(reader);
    reader->bad |= reader->element->is_complex && flag != 'N' && flag != transposed;
    const int64_t n = problem->m = problem->n = read_size(reader);
    const int64_t k = problem->k = read_size(reader);
    problem->alpha = read_scalar(reader, hermitian);
    problem->a = read_operand(reader, flag, n, k);
    problem->beta = read_scalar(reader, hermitian);
    problem->c = read_matrix(reader, n, n);
    problem->transpose_a = (char)((flag == 'N') != reader->row_major ? 'N' : transposed);
    problem->writes_c = true;
    problem->flops = volume(n, n, k);
}

static void update(struct call *call, const struct product *step)
{
    const struct product square = product_multiply_beside_diagonal(call, step);
    kernel_rank_update(call, step->kernel, step->uplo, &step->alpha, square.a, &step->beta,
                       square.c);
}

static bool run_update(struct call *call, const struct problem *problem, bool hermitian)
{
    const char transposed = hermitian ? 'C' : 'T';
    multiply_by_tiles(
        call,
        &(struct product){.a = {problem->a, problem->transpose_a},
                          .b = {problem->a, (char)(problem->transpose_a == 'N' ? transposed : 'N')},
                          .c = problem->c,
                          .alpha = scalar_read(call->element, problem->alpha, hermitian),
                          .beta = scalar_read(call->element, problem->beta, hermitian),
                          .uplo = problem->uplo,
                          .update = update,
                          .kernel = hermitian ? &herk_kernel : &syrk_kernel});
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
                   .signature = "UPLO TRANS N K ALPHA A LDA BETA C LDC",                           \
                   .kernels = {&routine_name##_kernel, &gemm_kernel});

DEFINE_UPDATE(syrk, false)
DEFINE_UPDATE(herk, true)
