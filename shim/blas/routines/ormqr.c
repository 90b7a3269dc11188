/* C := Q*C, Q'*C, C*Q or C*Q', with the reflectors from geqrf. The problem's `b` is C. */
#include "shim/blas/routines/internal.h"

enum { TAU }; /* the problem's extra */

static void read_ormqr(struct reader *reader, struct problem *problem)
{
    problem->side = read_side(reader);
    problem->transpose_a = read_adjoint(reader);
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t k = problem->k = read_size(reader);
    const int64_t order = problem->side == 'L' ? m : n, vectors = problem->side == 'L' ? n : m;
    require(reader, k <= order);
    problem->a = read_matrix(reader, order, k);
    problem->extras[TAU] = read_pointer(reader);
    problem->b = read_matrix(reader, m, n);
    read_work(reader, problem, WORK_ELEMENTS, vectors);
    problem->info = read_pointer(reader);
    problem->writes_b = true;
    problem->unsupported = k == 0; /* for which the library touches nothing */
    problem->flops = reader->bad ? 0 : reflection_flops(order, k, vectors);
}

static bool run_ormqr(struct call *call, const struct problem *problem)
{
    reflectors_reserve(call);
    reflect_by_blocks(call, (struct reflectors){problem->a, problem->extras[TAU], FORM_QR},
                      (struct reflection){problem->side, problem->transpose_a != 'N'}, problem->b);
    integer_set(call, problem->info, 0, 0);
    return true;
}

#define DEFINE_MULTIPLIER(routine_name)                                                            \
    DEFINE_ROUTINE(routine_name, read_ormqr, run_ormqr,                                            \
                   .signature = "SIDE TRANS M N K A LDA TAU C LDC WORK LWORK INFO",                \
                   .kernels = {REFLECTOR_KERNELS}, .is_lapack = true, .is_never_optimised = true,  \
                   .kept_bytes = qr_kept_bytes);

DEFINE_MULTIPLIER(ormqr)
DEFINE_MULTIPLIER(unmqr)
