/* QR with column pivoting, for a tall A: its columns are put in order, and factored as by geqrf. */
#include "shim/blas/routines/internal.h"

enum { TAU }; /* the problem's extra */

static void read_geqp3(struct reader *reader, struct problem *problem)
{
    const bool is_complex = reader->element->is_complex;
    problem->m = read_size(reader);
    problem->n = read_size(reader);
    problem->a = read_matrix(reader, problem->m, problem->n);
    problem->pivots = read_pointer(reader);
    problem->extras[TAU] = read_pointer(reader);
    read_work(reader, problem, WORK_ELEMENTS,
              reader->bad || problem->m == 0 ? 1
                                             : work_length(0, is_complex ? 1 : 3, 1, problem->n));
    if (is_complex) /* it has no length among the arguments */
        problem->work[WORK_REALS].base = read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->unsupported = problem->m < problem->n;
    problem->flops = qr_flops(problem->m, problem->n);
}

static uint64_t geqp3_kept_bytes(const struct problem *problem)
{
    return add_u64(column_order_bytes(problem->a), qr_kept_bytes(problem));
}

static bool run_geqp3(struct call *call, const struct problem *problem)
{
    const bool is_ordered = column_order_make(call, problem, problem->extras[TAU]);
    temporaries_release(call);
    if (!is_ordered)
        return false;
    reflectors_reserve(call);
    qr_factor(call, problem->a, problem->extras[TAU]);
    return true;
}

DEFINE_ROUTINE(geqp3, read_geqp3, run_geqp3,
               .signature = "M N A LDA JPVT TAU WORK LWORK [RWORK] INFO",
               .kernels = {QR_KERNELS, COLUMN_ORDER_KERNELS}, .is_lapack = true,
               .is_never_optimised = true, .kept_bytes = geqp3_kept_bytes);
