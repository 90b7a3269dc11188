/*
 * C := alpha*A*B + beta*C or alpha*B*A + beta*C, where A is symmetric, or Hermitian for hemm. A
 * block of B and the same block of C are resident, and A's triangle streams past them once.
 */
#include "shim/blas/loops/loops.h"

static const struct kernel symm_kernel = {"symm", .cblas_form = "suiinmiminmi"};
static const struct kernel hemm_kernel = {"hemm", .cblas_form = "suiinmiminmi"};

static void read_symm(struct reader *reader, struct problem *problem)
{
    problem->side = read_side(reader);
    problem->uplo = read_uplo(reader);
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t order = problem->k = (problem->side == 'L') != reader->row_major ? m : n;
    problem->alpha = read_scalar(reader, false);
    problem->a = read_matrix(reader, order, order);
    problem->b = read_matrix(reader, m, n);
    problem->beta = read_scalar(reader, false);
    problem->c = read_matrix(reader, m, n);
    problem->writes_c = true;
    problem->flops = mul_u64(2, volume(m, n, order));
}

/* C += alpha*A*B, or alpha*B*A, for resident B and C. */
static void add_streamed(struct call *call, const struct problem *problem,
                         const struct kernel *kernel, struct view b, struct view c)
{
    const union scalar alpha = scalar_read(call->element, problem->alpha, false);
    const union scalar *one = &call->element->one;
    char side = problem->side, uplo = problem->uplo;
    const char mirrored = kernel == &hemm_kernel ? 'C' : 'T';
    const struct panel_walk walk = {problem->a, uplo, false};
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);) {
        struct panel_parts a = panel_parts_of(&walk, &panel);
        struct view own_b = view_paired(side, b, panel.columns),
                    own_c = view_paired(side, c, panel.columns);
        kernel_run(call, kernel,
                   ARGUMENTS(&side, &uplo, &own_c.rows, &own_c.columns, WORD(&alpha),
                             a.diagonal.base, &a.diagonal.leading, own_b.base, &own_b.leading,
                             WORD(one), own_c.base, &own_c.leading, FLAG_LENGTH, FLAG_LENGTH));
        call_advance(call, 2 * volume(own_c.rows, own_c.columns, a.diagonal.rows));
        const struct operand down = as_stored(a.beside), up = {a.beside, mirrored};
        kernel_add_product(call, side, &alpha, side == 'L' ? down : up, own_b,
                           view_paired(side, c, a.beside_rows));
        kernel_add_product(call, side, &alpha, side == 'L' ? up : down,
                           view_paired(side, b, a.beside_rows), own_c);
    }
}

static bool run_product(struct call *call, const struct problem *problem,
                        const struct kernel *kernel)
{
    const struct view a = problem->a, b = problem->b, c = problem->c;
    const union scalar beta = scalar_read(call->element, problem->beta, false);
    const bool reads_c = !element_is_zero(call->element, &beta);
    const char across = problem->side == 'L' ? 'R' : 'L';
    const struct block_needs needs = {
        .rows = a.rows,
        .bytes_per_column = mul_u64((uint64_t)b.is_staged + c.is_staged, view_column_bytes(a)),
        .factor = a};
    stage_open(&call->stage, c);
    for (struct span span = {0};
         next_block(call, &needs, across == 'R' ? c.columns : c.rows, &span);) {
        const struct view block =
            resident(call, view_paired(across, c, span), reads_c ? USE_UPDATE : USE_OVERWRITE);
        kernel_scale(call, &beta, block);
        if (!element_is_zero(call->element, problem->alpha))
            add_streamed(call, problem, kernel,
                         resident(call, view_paired(across, b, span), USE_READ), block);
        block_store(call);
    }
    return true;
}

#define DEFINE_PRODUCT(routine_name)                                                               \
    static bool run_##routine_name(struct call *call, const struct problem *problem)               \
    {                                                                                              \
        return run_product(call, problem, &routine_name##_kernel);                                 \
    }                                                                                              \
    DEFINE_ROUTINE(routine_name, read_symm, run_##routine_name,                                    \
                   .signature = "SIDE UPLO M N ALPHA A LDA B LDB BETA C LDC",                      \
                   .kernels = {&routine_name##_kernel, &gemm_kernel});

DEFINE_PRODUCT(symm)
DEFINE_PRODUCT(hemm)
