/* B := alpha*inverse(A)*B, or alpha*B*inverse(A), for a triangular A */
#include "shim/blas/engine/panels.h"
#include "shim/blas/engine/rhs.h"

static void read_trsm(struct reader *reader, struct problem *problem)
{
    problem->side = read_side(reader);
    problem->uplo = read_uplo(reader);
    problem->transpose_a = read_transpose(reader);
    problem->diagonal = read_diagonal(reader);
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t order = problem->k = (problem->side == 'L') != reader->row_major ? m : n;
    problem->alpha = read_scalar(reader, false);
    problem->a = read_matrix(reader, order, order);
    problem->b = read_matrix(reader, m, n);
    problem->writes_b = true;
    problem->flops = volume(m, n, order);
}

static void solve(struct call *call, const struct problem *problem, struct view a,
                  struct view block)
{
    const union scalar alpha = scalar_read(call->element, problem->alpha, false);
    const struct triangular how = {problem->side, problem->uplo, problem->transpose_a,
                                   problem->diagonal};
    kernel_scale(call, &alpha, block);
    if (!scalar_equals(call->element, &alpha, &call->element->zero))
        solve_streamed(call, how, a, block);
}

static bool run_trsm(struct call *call, const struct problem *problem)
{
    solve_by_blocks(call, &(struct rhs){problem, .in_rows = problem->side == 'R', .solve = solve});
    return true;
}

DEFINE_MEASURE(trsm)

const struct routine trsm_routine = {.name = "trsm",
                                     .signature = "SIDE UPLO TRANSA DIAG M N ALPHA A LDA B LDB",
                                     .kernels = {&trsm_kernel, &gemm_kernel},
                                     .read = read_trsm,
                                     .measure = measure_trsm,
                                     .run = run_trsm};
