/* Solves with the factor from potrf. */
#include "shim/blas/routines/internal.h"

static void read_potrs(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    read_system(reader, problem, false);
}

static void solve(struct call *call, const void *context, struct view factor, struct view block)
{
    const struct problem *problem = context;
    const char uplo = problem->uplo;
    solve_streamed(call, (struct triangular){'L', uplo, uplo == 'L' ? 'N' : 'C', 'N'}, factor,
                   block);
    solve_streamed(call, (struct triangular){'L', uplo, uplo == 'L' ? 'C' : 'N', 'N'}, factor,
                   block);
}

bool run_potrs(struct call *call, const struct problem *problem)
{
    solve_by_blocks(call, 'L', problem->a, problem->b, solve, problem);
    integer_set(call, problem->info, 0, 0);
    return true;
}

DEFINE_ROUTINE(potrs, read_potrs, run_potrs, .signature = "UPLO N NRHS A LDA B LDB INFO",
               .kernels = {POTRS_KERNELS}, .is_lapack = true, .is_never_optimised = true);
