/*
 * LU with partial pivoting, left-looking: each block of full columns is brought up to date by the
 * blocks before it, and then factored, so pivots are chosen over whole columns. An earlier block
 * is applied as it was stored, with its own row swaps only; the later swaps reach it at the end.
 */
#include "shim/blas/routines/internal.h"

const struct kernel getrf_kernel = {.name = "getrf"};

struct factorisation {
    struct view a;
    void *pivots;
    struct view rhs;    /* eliminated along the way; may be empty */
    struct span *steps; /* the pivots that each block chose */
    int64_t step_count;
};

static void read_getrf(struct reader *reader, struct problem *problem)
{
    problem->m = read_size(reader);
    problem->n = read_size(reader);
    problem->a = read_matrix(reader, problem->m, problem->n);
    problem->pivots = read_pointer(reader);
    problem->info = read_pointer(reader);
    problem->writes_a = true;
    problem->flops = lu_flops(problem->m, problem->n);
}

/* P*L*U := A, for a resident A that is not empty. Returns INFO. */
static int64_t factor_resident(struct call *call, struct view a, void *pivots)
{
    int64_t info = 0;
    kernel_run(call, &getrf_kernel,
               ARGUMENTS(&a.rows, &a.columns, a.base, &a.leading, pivots, &info));
    call_advance(call, lu_flops(a.rows, a.columns));
    return integer_get(call, &info, 0);
}

/* Applies one block's swaps and its part of L, which lies in `columns`, to a resident target. */
static void apply_step(struct call *call, const struct factorisation *lu, struct span step,
                       struct view columns, struct view target)
{
    const struct span below = span_between(step.first, lu->a.rows);
    kernel_swap_rows(call, target, lu->pivots, step, false);
    solve_streamed(call, (struct triangular){'L', 'L', 'N', 'U'}, view_rows(columns, below),
                   view_rows(target, below));
}

/* Returns the first column, counted from 1, whose pivot is zero; or 0. */
static int64_t factor_block(struct call *call, struct factorisation *lu, struct span columns,
                            struct view block)
{
    const struct span step = span_common(columns, (struct span){0, lu->a.rows});
    if (step.count == 0)
        return 0;
    const int64_t info =
        factor_resident(call, view_rows(block, span_between(step.first, block.rows)),
                        integer_address(call, lu->pivots, step.first));
    pivots_shift(call, lu->pivots, step, step.first);
    lu->steps[lu->step_count++] = step;
    if (!view_is_empty(lu->rhs))
        apply_step(call, lu, step, block, lu->rhs);
    return info > 0 ? step.first + info : 0;
}

/* Later swaps move only the rows below a block's own pivots, so only those are loaded. */
static void apply_later_swaps(struct call *call, const struct factorisation *lu,
                              const struct block_needs *needs)
{
    const int64_t last = pivots_last_swap(call, lu->pivots, min_i64(lu->a.rows, lu->a.columns));
    for (const struct span *step = lu->steps; span_end(*step) <= last; step++) {
        const struct span swaps = span_between(span_end(*step), last + 1);
        const struct view below = view_part(lu->a, span_between(swaps.first, lu->a.rows), *step);
        pivots_shift(call, lu->pivots, swaps, -swaps.first);
        for (struct span span = {0}; next_block(call, needs, below.columns, &span);) {
            kernel_swap_rows(call, resident(call, view_columns(below, span), USE_UPDATE),
                             integer_address(call, lu->pivots, swaps.first),
                             (struct span){0, swaps.count}, false);
            block_store(call);
        }
        pivots_shift(call, lu->pivots, swaps, swaps.first);
    }
}

bool factor_and_eliminate(struct call *call, const struct problem *problem, struct view rhs)
{
    const struct view a = problem->a;
    struct factorisation lu = {.a = a, .pivots = problem->pivots, .rhs = rhs};
    lu.steps = call->heap_block =
        heap.malloc((size_t)most_blocks(call, min_i64(a.rows, a.columns)) * sizeof *lu.steps);
    if (!lu.steps)
        return false;
    stage_open(&call->stage, a);
    struct block_needs needs = block_needs_of(a, a);
    needs.pinned_bytes = view_bytes(rhs);
    int64_t info = 0;
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        const struct view block = resident(call, view_columns(a, span), USE_UPDATE);
        for (const struct span *step = lu.steps; step < lu.steps + lu.step_count; step++)
            apply_step(call, &lu, *step, view_columns(a, *step), block);
        const int64_t singular_at = factor_block(call, &lu, span, block);
        info = info ? info : singular_at;
        block_store(call);
    }
    apply_later_swaps(call, &lu, &needs);
    heap.free(lu.steps);
    call->heap_block = NULL;
    integer_set(call, problem->info, 0, info);
    return true;
}

bool run_getrf(struct call *call, const struct problem *problem)
{
    return factor_and_eliminate(call, problem, (struct view){0});
}

DEFINE_ROUTINE(getrf, read_getrf, run_getrf, .signature = "M N A LDA IPIV INFO",
               .kernels = {GETRF_KERNELS}, .is_lapack = true);
