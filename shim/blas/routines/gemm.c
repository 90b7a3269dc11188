/* C := alpha*A*B + beta*C */
#include "shim/blas/routines/routines.h"

#include "shim/blas/loops/loops.h"

static void update(struct call *call, const struct product *step)
{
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

DEFINE_ROUTINE(gemm, read_gemm, run_gemm,
               .signature = "TRANSA TRANSB M N K ALPHA A LDA B LDB BETA C LDC",
               .kernels = {&gemm_kernel}, .narrows_on_heap = true);
