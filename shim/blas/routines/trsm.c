/* B := alpha*A*B or alpha*B*A for a triangular A. That is trmm, and trsm takes the inverse of A. */
#include "shim/blas/routines/internal.h"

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

struct application {
    struct triangular how;
    union scalar alpha;
    bool inverts;
};

static void apply_to_block(struct call *call, const void *context, struct view a, struct view block)
{
    const struct application *applied = context;
    kernel_scale(call, &applied->alpha, block);
    if (!element_is_zero(call->element, &applied->alpha))
        (applied->inverts ? solve_streamed : multiply_streamed)(call, applied->how, a, block);
}

void solve_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                struct view b)
{
    solve_by_blocks(call, how.side, a, b, apply_to_block,
                    &(struct application){how, call->element->one, .inverts = true});
}

void multiply_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                   struct view b)
{
    solve_by_blocks(call, how.side, a, b, apply_to_block,
                    &(struct application){how, call->element->one, .inverts = false});
}

static bool run_product(struct call *call, const struct problem *problem, bool inverts)
{
    const struct application applied = {
        {problem->side, problem->uplo, problem->transpose_a, problem->diagonal},
        scalar_read(call->element, problem->alpha, false),
        inverts};
    solve_by_blocks(call, problem->side, problem->a, problem->b, apply_to_block, &applied);
    return true;
}

static bool run_trsm(struct call *call, const struct problem *problem)
{
    return run_product(call, problem, true);
}

static bool run_trmm(struct call *call, const struct problem *problem)
{
    return run_product(call, problem, false);
}

DEFINE_ROUTINE(trsm, read_trsm, run_trsm,
               .signature = "SIDE UPLO TRANSA DIAG M N ALPHA A LDA B LDB",
               .kernels = {&trsm_kernel, &gemm_kernel});
DEFINE_ROUTINE(trmm, read_trsm, run_trmm,
               .signature = "SIDE UPLO TRANSA DIAG M N ALPHA A LDA B LDB",
               .kernels = {&trmm_kernel, &gemm_kernel});
