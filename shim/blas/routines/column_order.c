#include "shim/blas/routines/internal.h"

#include <math.h>

const struct kernel geqp3_kernel = {.name = "geqp3"};
const struct kernel tpqrt_kernel = {.name = "tpqrt"};
const struct kernel lapmt_kernel = {.name = "lapmt"};

/* So many rows at a time join R, in groups of so many reflectors, within the processor's cache. */
enum { JOINING_ROWS = 1024, GROUP = 32 };

/* It has room for R, the rows that join it, and tpqrt's T and WORK, one after another. */
static struct view kept_shape(struct view a)
{
    return (struct view){.rows = a.columns,
                         .columns = a.columns + min_i64(a.rows, JOINING_ROWS) + GROUP + GROUP,
                         .element_bytes = a.element_bytes};
}

uint64_t column_order_bytes(struct view a)
{
    return a.is_staged ? own_matrix_bytes(kept_shape(a)) : 0;
}

/* R becomes that of itself with these rows below it. */
static void join_rows(struct call *call, struct view rows, void *context)
{
    const struct view kept = *(struct view *)context;
    int64_t order = kept.rows;
    char *t = view_at(kept, 0, kept.columns - GROUP - GROUP);
    char *work = view_at(kept, 0, kept.columns - GROUP);
    for (int64_t first = 0; first < rows.rows; first += JOINING_ROWS) {
        const struct view some =
            view_rows(rows, (struct span){first, min_i64(JOINING_ROWS, rows.rows - first)});
        struct view copy = view_packed(some, view_at(kept, 0, order));
        view_copy(copy, some);
        kernel_run(call, &tpqrt_kernel,
                   ARGUMENTS(&copy.rows, &order, INTEGER(0), INTEGER(min_i64(GROUP, order)),
                             kept.base, &order, copy.base, &copy.leading, t, INTEGER(GROUP), work,
                             INTEGER(0)));
        call_advance(call, volume(copy.rows, order, order));
    }
}

static struct block_needs needs_of_rows(struct view a)
{
    return (struct block_needs){
        .rows = a.columns,
        .bytes_per_column = a.is_staged ? mul_u64((uint64_t)a.columns, a.element_bytes) : 0};
}

/* Sets JPVT. False, with nothing changed, if R is not finite. */
static bool choose_pivots(struct call *call, const struct problem *problem, void *tau,
                          struct view temporary)
{
    const struct view a = problem->a;
    const struct block_needs needs = needs_of_rows(a);
    kept_lease(call, temporary, (struct view){0});
    struct view kept = resident(call, temporary, USE_KEPT);
    struct view r = view_columns(kept, (struct span){0, a.columns});
    entries_clear(call, r);
    for (struct span rows = {0}; next_block(call, &needs, a.rows, &rows);)
        compute(call, join_rows, resident(call, view_rows(a, rows), USE_READ), &kept);
    const bool is_finite = isfinite(entries_largest(call, r));
    const struct work_array *work = problem->work;
    if (is_finite)
        kernel_run(call, &geqp3_kernel,
                   ARGUMENTS(&r.rows, &r.columns, r.base, &r.leading, problem->pivots, tau,
                             work[WORK_ELEMENTS].base, WORD(&work[WORK_ELEMENTS].length),
                             call->element->is_complex ? work[WORK_REALS].base : problem->info,
                             problem->info));
    kept_release(call);
    return is_finite;
}

static void order_columns(struct call *call, struct view a, void *pivots)
{
    const struct block_needs needs = needs_of_rows(a);
    stage_reopen(&call->stage, a);
    for (struct span rows = {0}; next_block(call, &needs, a.rows, &rows);) {
        struct view block = resident(call, view_rows(a, rows), USE_UPDATE);
        kernel_run(call, &lapmt_kernel,
                   ARGUMENTS(INTEGER(true), &block.rows, &block.columns, block.base, &block.leading,
                             pivots));
        block_store(call);
    }
    stage_close(&call->stage);
}

bool column_order_make(struct call *call, const struct problem *problem, void *tau)
{
    const struct view temporary = temporary_take(call, kept_shape(problem->a));
    if (!temporary.base || !choose_pivots(call, problem, tau, temporary))
        return false;
    order_columns(call, problem->a, problem->pivots);
    return true;
}
