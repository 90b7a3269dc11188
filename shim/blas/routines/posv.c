/* potrf, and then potrs unless the matrix is indefinite. */
#include "shim/blas/routines/internal.h"

static void read_posv(struct reader *reader, struct problem *problem)
{
    problem->uplo = read_uplo(reader);
    read_system(reader, problem, false);
    problem->writes_a = true;
    problem->flops = add_u64(problem->flops, volume(problem->m, problem->m, problem->m) / 3);
}

static bool run_posv(struct call *call, const struct problem *problem)
{
    return run_potrf(call, problem) &&
           (integer_get(call, problem->info, 0) != 0 || run_potrs(call, problem));
}

DEFINE_ROUTINE(posv, read_posv, run_posv, .signature = "UPLO N NRHS A LDA B LDB INFO",
               .kernels = {POTRF_KERNELS}, .is_lapack = true, .is_never_optimised = true);
