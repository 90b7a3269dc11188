/*
 * LU with partial pivoting, left-looking: each block of full columns is brought up to date by the
 * blocks before it, and then factored, so pivots are chosen over whole columns. An earlier block
 * is applied as it was stored, with its own row swaps only; the later swaps reach it at the end.
 */
#include "shim/blas/blocks.h"
#include "shim/blas/panels.h"
#include "shim/blas/routines/factors.h"
#include "shim/system/heap.h"

struct factorisation {
    struct view a;
    void *pivots;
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

static void apply_earlier_blocks(struct call *call, const struct factorisation *lu,
                                 struct view block)
{
    for (const struct span *step = lu->steps; step < lu->steps + lu->step_count; step++) {
        const struct span below = span_between(step->first, lu->a.rows);
        kernel_swap_rows(call, block, lu->pivots, *step, false);
        solve_streamed(call, (struct triangular){'L', 'L', 'N', 'U'},
                       view_part(lu->a, below, *step), view_rows(block, below));
    }
}

/* Returns the first column, counted from 1, whose pivot is zero; or 0. */
static int64_t factor_block(struct call *call, struct factorisation *lu, struct span columns,
                            struct view block)
{
    const struct span step = span_common(columns, (struct span){0, lu->a.rows});
    if (step.count == 0)
        return 0;
    const int64_t info =
        kernel_factor_lu(call, view_rows(block, span_between(step.first, block.rows)),
                         integer_address(call, lu->pivots, step.first));
    for (int64_t i = step.first; i < span_end(step); i++)
        integer_set(call, lu->pivots, i, integer_get(call, lu->pivots, i) + step.first);
    lu->steps[lu->step_count++] = step;
    return info > 0 ? step.first + info : 0;
}

/* The end of the last block that some later swap moves rows in. */
static int64_t columns_to_swap(const struct call *call, const struct factorisation *lu)
{
    int64_t last_swap = min_i64(lu->a.rows, lu->a.columns) - 1;
    while (last_swap > 0 && integer_get(call, lu->pivots, last_swap) == last_swap + 1)
        last_swap--;
    int64_t step = lu->step_count - 1;
    while (lu->steps[step].first > last_swap)
        step--;
    return lu->steps[step].first;
}

static void apply_later_swaps(struct call *call, const struct factorisation *lu,
                              const struct block_needs *needs)
{
    const int64_t pivot_count = min_i64(lu->a.rows, lu->a.columns);
    const int64_t columns = columns_to_swap(call, lu);
    for (struct span span = {0}; next_block(call, needs, columns, &span);) {
        const struct view block = block_load(&call->stage, view_columns(lu->a, span));
        for (const struct span *step = lu->steps; step < lu->steps + lu->step_count; step++) {
            const struct span own = span_common(*step, span);
            kernel_swap_rows(call,
                             view_columns(block, (struct span){own.first - span.first, own.count}),
                             lu->pivots, span_between(span_end(*step), pivot_count), false);
        }
        block_store(&call->stage, (struct triangle){0});
    }
}

bool run_getrf(struct call *call, const struct problem *problem)
{
    const struct view a = problem->a;
    struct factorisation lu = {.a = a, .pivots = problem->pivots};
    lu.steps = heap.malloc((size_t)min_i64(a.rows, a.columns) * sizeof *lu.steps);
    if (!lu.steps)
        return false;
    stage_open(&call->stage, a);
    const struct block_needs needs = block_needs_of(a, a);
    int64_t info = 0;
    for (struct span span = {0}; next_block(call, &needs, a.columns, &span);) {
        const struct view block = block_load(&call->stage, view_columns(a, span));
        apply_earlier_blocks(call, &lu, block);
        const int64_t singular_at = factor_block(call, &lu, span, block);
        info = info ? info : singular_at;
        block_store(&call->stage, (struct triangle){0});
    }
    apply_later_swaps(call, &lu, &needs);
    heap.free(lu.steps);
    integer_set(call, problem->info, 0, info);
    return true;
}

DEFINE_MEASURE(getrf)

const struct routine getrf_routine = {.name = "getrf",
                                      .kernels = GETRF_KERNELS,
                                      .read = read_getrf,
                                      .measure = measure_getrf,
                                      .run = run_getrf};
