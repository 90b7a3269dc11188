/*
 * The first columns of Q, in place of its reflectors. A column needs only the reflectors up to its
 * own, so the blocks go from right to left.
 */
#include "shim/blas/routines/internal.h"

static const struct kernel orgqr_kernel = {"orgqr", .complex_name = "ungqr"};

enum { TAU }; /* the problem's extra */

static const struct reflection from_left = {.side = 'L'};

static void read_orgqr(struct reader *reader, struct problem *problem)
{
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t k = problem->k = read_size(reader);
    require(reader, k <= n && n <= m);
    problem->a = read_matrix(reader, m, n);
    problem->extras[TAU] = read_pointer(reader);
    read_work(reader, problem, WORK_ELEMENTS, n);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = reader->bad ? 0 : add_u64(qr_flops(m, k), reflection_flops(m, k, n - k));
}

static entry_work form_resident;

/* `block` is resident, and has the columns of the matrix from `first` on. */
static void form_block(struct call *call, struct reflectors q, int64_t first, struct view block)
{
    const struct view below = view_rows(block, span_between(first, block.rows));
    const int64_t earlier = min_i64(first, q.v.columns);
    struct reflectors own = reflectors_part(q, span_between(earlier, q.v.columns));
    own.v = view_columns(below, (struct span){0, min_i64(own.v.columns, below.columns)});
    compute(call, form_resident, below, &own);
    entries_clear(call, view_rows(block, (struct span){0, first}));
    reflect_streamed(call, reflectors_part(q, (struct span){0, earlier}), from_left, block);
}

/* The reflectors lie in the first columns of `a`. */
static void form_resident(struct call *call, struct view a, void *reflectors)
{
    struct reflectors q = *(struct reflectors *)reflectors;
    if (a.columns <= UNBLOCKED_COLUMNS) {
        union scalar work[UNBLOCKED_COLUMNS];
        kernel_run(call, &orgqr_kernel,
                   ARGUMENTS(&a.rows, &a.columns, &q.v.columns, a.base, &a.leading, WORD(q.tau),
                             work, INTEGER(UNBLOCKED_COLUMNS), INTEGER(0)));
        return;
    }
    const int64_t half = a.columns / 2;
    form_block(call, q, half, view_columns(a, span_between(half, a.columns)));
    form_block(call, q, 0, view_columns(a, (struct span){0, half}));
}

static bool run_orgqr(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    const struct reflectors q = {view_columns(a, (struct span){0, problem->k}),
                                 problem->extras[TAU], FORM_QR};
    const struct block_needs needs = block_needs_of(a, a);
    reflectors_reserve(call);
    stage_open(&call->stage, a);
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        const struct span columns = span_mirrored(span, a.columns);
        const struct view source = view_columns(a, columns);
        form_block(call, q, columns.first,
                   resident(call, source, columns.first < problem->k ? USE_UPDATE : USE_OVERWRITE));
        block_store(call);
    }
    integer_set(call, problem->info, 0, 0);
    return true;
}

#define DEFINE_FORMER(routine_name)                                                                \
    DEFINE_ROUTINE(routine_name, read_orgqr, run_orgqr,                                            \
                   .signature = "M N K A LDA TAU WORK LWORK INFO",                                 \
                   .kernels = {REFLECTOR_KERNELS, &orgqr_kernel}, .is_lapack = true,               \
                   .is_never_optimised = true, .kept_bytes = qr_kept_bytes);

DEFINE_FORMER(orgqr)
DEFINE_FORMER(ungqr)
