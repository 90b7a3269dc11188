/* Solves with the factors from getrf. */
#include "shim/blas/routines/internal.h"

const struct kernel getrs_kernel = {.name = "getrs"};

static void read_getrs(struct reader *reader, struct problem *problem)
{
    problem->transpose_a = read_transpose(reader);
    read_system(reader, problem, true);
}

static void solve_resident(struct call *call, char transpose, struct view factors, void *pivots,
                           struct view b)
{
    kernel_run(call, &getrs_kernel,
               ARGUMENTS(&transpose, &b.rows, &b.columns, factors.base, &factors.leading, pivots,
                         b.base, &b.leading, INTEGER(0), FLAG_LENGTH));
    call_advance(call, 2 * volume(b.rows, b.rows, b.columns));
}

static void solve(struct call *call, const void *context, struct view factors, struct view block)
{
    const struct problem *problem = context;
    const char transpose = problem->transpose_a;
    const struct span swaps = {0, factors.rows};
    const struct triangular lower = {'L', 'L', transpose, 'U'};
    const struct triangular upper = {'L', 'U', transpose, 'N'};
    if (!factors.is_staged && panel_columns_allowed(factors.columns) == factors.columns) {
        solve_resident(call, transpose, factors, problem->pivots, block);
    } else if (transpose == 'N') {
        kernel_swap_rows(call, block, problem->pivots, swaps, false);
        solve_streamed(call, lower, factors, block);
        solve_streamed(call, upper, factors, block);
    } else {
        solve_streamed(call, upper, factors, block);
        solve_streamed(call, lower, factors, block);
        kernel_swap_rows(call, block, problem->pivots, swaps, true);
    }
}

bool run_getrs(struct call *call, const struct problem *problem)
{
    solve_by_blocks(call, 'L', problem->a, problem->b, solve, problem);
    integer_set(call, problem->info, 0, 0);
    return true;
}

DEFINE_ROUTINE(getrs, read_getrs, run_getrs, .signature = "TRANS N NRHS A LDA IPIV B LDB INFO",
               .kernels = {GETRS_KERNELS}, .is_lapack = true);
