/* B := alpha*A*B or alpha*B*A for a triangular A. That is trmm, and trsm takes the inverse of A. */
#include "shim/blas/loops/panels.h"
#include "shim/blas/loops/rhs.h"
#include "shim/blas/routines/triangular.h"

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

/* block := alpha*block. False if that leaves nothing to do. */
static bool scale_block(struct call *call, const struct problem *problem, struct view block)
{
    const union scalar alpha = scalar_read(call->element, problem->alpha, false);
    kernel_scale(call, &alpha, block);
    return !scalar_equals(call->element, &alpha, &call->element->zero);
}

static struct triangular flags_of(const struct problem *problem)
{
    return (struct triangular){problem->side, problem->uplo, problem->transpose_a,
                               problem->diagonal};
}

static void solve(struct call *call, const struct problem *problem, struct view a,
                  struct view block)
{
    if (scale_block(call, problem, block))
        solve_streamed(call, flags_of(problem), a, block);
}

static void multiply(struct call *call, const struct problem *problem, struct view a,
                     struct view block)
{
    if (scale_block(call, problem, block))
        multiply_streamed(call, flags_of(problem), a, block);
}

static bool run_trsm(struct call *call, const struct problem *problem)
{
    solve_by_blocks(call, &(struct rhs){problem, .in_rows = problem->side == 'R', .solve = solve});
    return true;
}

static bool run_trmm(struct call *call, const struct problem *problem)
{
    solve_by_blocks(call,
                    &(struct rhs){problem, .in_rows = problem->side == 'R', .solve = multiply});
    return true;
}

static struct problem problem_of(const struct call *call, struct triangular how, struct view a,
                                 struct view b)
{
    return (struct problem){.a = a,
                            .b = b,
                            .side = how.side,
                            .uplo = how.uplo,
                            .transpose_a = how.transpose,
                            .diagonal = how.diagonal,
                            .alpha = &call->element->one};
}

void solve_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                struct view b)
{
    const struct problem problem = problem_of(call, how, a, b);
    run_trsm(call, &problem);
}

void multiply_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                   struct view b)
{
    const struct problem problem = problem_of(call, how, a, b);
    run_trmm(call, &problem);
}

DEFINE_ROUTINE(trsm, read_trsm, run_trsm,
               .signature = "SIDE UPLO TRANSA DIAG M N ALPHA A LDA B LDB",
               .kernels = {&trsm_kernel, &gemm_kernel});
DEFINE_ROUTINE(trmm, read_trsm, run_trmm,
               .signature = "SIDE UPLO TRANSA DIAG M N ALPHA A LDA B LDB",
               .kernels = {&trmm_kernel, &gemm_kernel});
