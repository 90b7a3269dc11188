/* getrf, and then getrs unless the matrix is singular. */
#include "shim/blas/routines/internal.h"

static void read_gesv(struct reader *reader, struct problem *problem)
{
    read_system(reader, problem, true);
    problem->transpose_a = 'N';
    problem->writes_a = true;
    problem->flops = add_u64(problem->flops, lu_flops(problem->m, problem->m));
}

/* Room for a copy of B, if that saves reading L again. Otherwise its base is NULL. */
static struct view room_for_rhs(struct call *call, const struct problem *problem)
{
    const struct view b = problem->b;
    if (!problem->a.is_staged || view_is_empty(b) || panel_columns_allowed(b.columns) < b.columns)
        return (struct view){0};
    const struct budget budget = call_budget(call, 0);
    return rhs_stay_resident(view_bytes(b), budget.selected_bytes) ? resident(call, b, USE_SCRATCH)
                                                                   : (struct view){0};
}

/* B is not touched until the end, since a singular matrix has to leave it as it was. */
static bool solve_while_factoring(struct call *call, const struct problem *problem, struct view rhs)
{
    entries_copy(call, rhs, as_stored(resident(call, problem->b, USE_UPDATE)));
    if (!factor_and_eliminate(call, problem, rhs))
        return false;
    if (integer_get(call, problem->info, 0) != 0)
        return true;
    solve_streamed(call, (struct triangular){'L', 'U', 'N', 'N'}, problem->a, rhs);
    stage_open(&call->stage, problem->b);
    entries_copy(call, resident(call, problem->b, USE_UPDATE), as_stored(rhs));
    block_store(call);
    return true;
}

static bool run_gesv(struct call *call, const struct problem *problem)
{
    const struct view rhs = room_for_rhs(call, problem);
    if (rhs.base)
        return solve_while_factoring(call, problem, rhs);
    return run_getrf(call, problem) &&
           (integer_get(call, problem->info, 0) != 0 || run_getrs(call, problem));
}

DEFINE_ROUTINE(gesv, read_gesv, run_gesv, .signature = "N NRHS A LDA IPIV B LDB INFO",
               .kernels = {GETRF_KERNELS, &getrs_kernel}, .is_lapack = true);
