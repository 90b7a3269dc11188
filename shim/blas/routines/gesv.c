/* getrf, and then getrs unless the matrix is singular. */
#include "shim/blas/kernels.h"
#include "shim/blas/routines/factors.h"

static void read_gesv(struct reader *reader, struct problem *problem)
{
    read_system(reader, problem, true);
    problem->transpose_a = 'N';
    problem->writes_a = true;
    problem->flops = add_u64(problem->flops, lu_flops(problem->m, problem->m));
}

static bool run_gesv(struct call *call, const struct problem *problem)
{
    return run_getrf(call, problem) &&
           (integer_get(call, problem->info, 0) != 0 || run_getrs(call, problem));
}

DEFINE_MEASURE(gesv)

const struct routine gesv_routine = {.name = "gesv",
                                     .kernels = GETRF_KERNELS | NEEDS(GETRS),
                                     .read = read_gesv,
                                     .measure = measure_gesv,
                                     .run = run_gesv};
