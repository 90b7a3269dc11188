/* QR, left-looking: each block of full columns meets the reflectors before it, and is factored. */
#include "shim/blas/routines/internal.h"

const struct kernel geqrf_kernel = {.name = "geqrf"};

enum { TAU }; /* the problem's extra */

static const struct reflection adjoint_from_left = {'L', .is_adjoint = true};

static void read_geqrf(struct reader *reader, struct problem *problem)
{
    problem->m = read_size(reader);
    problem->n = read_size(reader);
    problem->a = read_matrix(reader, problem->m, problem->n);
    problem->extras[TAU] = read_pointer(reader);
    read_work(reader, problem, WORK_ELEMENTS, problem->n);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = qr_flops(problem->m, problem->n);
}

uint64_t qr_kept_bytes(const struct problem *problem)
{
    return reflectors_kept_bytes(problem->a);
}

/* By halves, so that nearly all the work is in products. */
void qr_factor_resident(struct call *call, struct view a, void *tau)
{
    if (a.columns <= UNBLOCKED_COLUMNS) {
        union scalar work[UNBLOCKED_COLUMNS];
        kernel_run(call, &geqrf_kernel,
                   ARGUMENTS(&a.rows, &a.columns, a.base, &a.leading, tau, work,
                             INTEGER(UNBLOCKED_COLUMNS), INTEGER(0)));
        call_advance(call, qr_flops(a.rows, a.columns));
        return;
    }
    const int64_t half = min_i64(a.columns / 2, a.rows);
    const struct view left = view_columns(a, (struct span){0, half});
    const struct view right = view_columns(a, span_between(half, a.columns));
    qr_factor_resident(call, left, tau);
    reflect_streamed(call, (struct reflectors){left, tau, FORM_QR}, adjoint_from_left, right);
    if (half < a.rows)
        qr_factor_resident(call, view_rows(right, span_between(half, a.rows)),
                           (char *)tau + half * a.element_bytes);
}

struct reflectors qr_factor(struct call *call, struct view a, void *tau)
{
    const struct reflectors q = {view_columns(a, (struct span){0, min_i64(a.rows, a.columns)}), tau,
                                 FORM_QR};
    const struct block_needs needs = block_needs_of(a, a);
    stage_open(&call->stage, a);
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        const struct view block = resident(call, view_columns(a, span), USE_UPDATE);
        reflect_streamed(call, reflectors_part(q, (struct span){0, min_i64(span.first, a.rows)}),
                         adjoint_from_left, block);
        if (span.first < a.rows)
            compute(call, qr_factor_resident, view_rows(block, span_between(span.first, a.rows)),
                    (char *)tau + span.first * a.element_bytes);
        block_store(call);
    }
    return q;
}

static bool run_geqrf(struct call *call, const struct problem *problem)
{
    reflectors_reserve(call);
    qr_factor(call, problem->a, problem->extras[TAU]);
    integer_set(call, problem->info, 0, 0);
    return true;
}

DEFINE_ROUTINE(geqrf, read_geqrf, run_geqrf, .signature = "M N A LDA TAU WORK LWORK INFO",
               .kernels = {QR_KERNELS}, .is_lapack = true, .is_never_optimised = true,
               .kept_bytes = qr_kept_bytes);
