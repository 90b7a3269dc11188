/* B := inverse(A)*B for a triangular A, unless A has a zero on its diagonal. */
#include "shim/blas/routines/internal.h"

static bool next_flag_is_lower_case(const struct reader *reader)
{
    return *(const char *)*reader->word >= 'a';
}

/* Some versions of OpenBLAS refuse UPLO and DIAG in lower case, so the library judges those. */
static void read_trtrs(struct reader *reader, struct problem *problem)
{
    problem->unsupported = next_flag_is_lower_case(reader);
    problem->uplo = read_uplo(reader);
    problem->transpose_a = read_transpose(reader);
    problem->unsupported |= next_flag_is_lower_case(reader);
    problem->diagonal = read_diagonal(reader);
    read_system(reader, problem, false);
    problem->flops = volume(problem->m, problem->m, problem->n);
}

static bool run_trtrs(struct call *call, const struct problem *problem)
{
    const int64_t info =
        problem->diagonal == 'N' ? entries_find_zero_on_diagonal(call, problem->a) : 0;
    const struct triangular how = {'L', problem->uplo, problem->transpose_a, problem->diagonal};
    if (info == 0)
        solve_triangular_by_blocks(call, how, problem->a, problem->b);
    integer_set(call, problem->info, 0, info);
    return true;
}

DEFINE_ROUTINE(trtrs, read_trtrs, run_trtrs, .signature = "UPLO TRANS DIAG N NRHS A LDA B LDB INFO",
               .kernels = {&trsm_kernel, &gemm_kernel}, .is_lapack = true);
