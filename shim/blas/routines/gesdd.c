/* The arguments of the two drivers for the SVD, which run alike in blocks. */
#include "shim/blas/routines/internal.h"

enum { S };             /* the problem's extra */
enum { U = 1, VT = 3 }; /* among its operands */

/* All the vectors, some (as many as there are values), those over A, or none. */
static char read_job(struct reader *reader)
{
    const char letter = (char)(*(const char *)read_pointer(reader) & ~('a' - 'A'));
    require(reader, letter == 'A' || letter == 'S' || letter == 'O' || letter == 'N');
    return letter;
}

static int64_t vectors_for(char job, int64_t length, int64_t shorter)
{
    return job == 'A' ? length : job == 'N' ? 0 : shorter;
}

/* From A on. The problem has its sizes, and a job for U and for VT. Its k counts U's columns. */
static void read_matrices(struct reader *reader, struct problem *problem)
{
    const int64_t m = problem->m, n = problem->n, shorter = min_i64(m, n);
    const int64_t left = problem->k = vectors_for(problem->job, m, shorter);
    const int64_t right = vectors_for(problem->second_job, n, shorter);
    const bool has_u = problem->writes[U] = problem->job == 'A' || problem->job == 'S';
    const bool has_vt = problem->writes[VT] =
        problem->second_job == 'A' || problem->second_job == 'S';
    problem->a = read_matrix(reader, m, n);
    problem->writes_a = true;
    problem->extras[S] = read_pointer(reader);
    problem->operands[U] = read_matrix(reader, has_u ? m : 0, has_u ? left : 0);
    problem->operands[VT] = read_matrix(reader, has_vt ? right : 0, has_vt ? n : 0);
    read_work(reader, problem, WORK_ELEMENTS, reader->bad ? 0 : work_length(0, 3, 0, shorter));
    if (reader->element->is_complex)
        read_pointer(reader); /* RWORK */
    if (reader->bad)
        return;
    const uint64_t cube = volume(shorter, shorter, shorter);
    problem->flops =
        add_u64(add_u64(m == n ? 0 : qr_flops(m, n), cube / 3 * 8),
                add_u64(reflection_flops(m, shorter, left), reflection_flops(n, shorter, right)));
    problem->flops = add_u64(problem->flops, left || right ? mul_u64(4, cube) : 0);
}

/* The documented length of WORK for gesdd's job, or for gesvd if that is '\0'. */
static int64_t safe_length(const struct problem *problem, bool is_complex, char job)
{
    const int64_t shorter = min_i64(problem->m, problem->n),
                  longer = max_i64(problem->m, problem->n);
    if (job == 'S')
        return work_length(is_complex ? 1 : 4, is_complex ? 3 : 7, 0, shorter);
    if (job == 'A')
        return work_length(is_complex ? 1 : 4, is_complex ? 2 : 6, longer, shorter);
    if (is_complex)
        return work_length(job == 'O' ? 2 : 0, 2, longer, shorter);
    return max_i64(work_length(0, 3, longer, shorter), work_length(job == 'O' ? 5 : 0,
                                                                   job == 'O'   ? 7
                                                                   : job == 'N' ? 10
                                                                                : 5,
                                                                   0, shorter));
}

static void read_end(struct reader *reader, struct problem *problem, char job)
{
    problem->info = read_pointer(reader);
    if (!reader->bad)
        problem->work[WORK_ELEMENTS].safe_length =
            safe_length(problem, reader->element->is_complex, job);
}

static void read_gesdd(struct reader *reader, struct problem *problem)
{
    const char job = problem->job = problem->second_job = read_job(reader);
    problem->m = read_size(reader);
    problem->n = read_size(reader);
    if (job == 'O') /* only the longer vectors go over A */
        *(problem->m < problem->n ? &problem->job : &problem->second_job) = 'S';
    read_matrices(reader, problem);
    read_pointer(reader); /* IWORK */
    read_end(reader, problem, job);
}

static void read_gesvd(struct reader *reader, struct problem *problem)
{
    problem->job = read_job(reader);
    problem->second_job = read_job(reader);
    require(reader, problem->job != 'O' || problem->second_job != 'O');
    problem->m = read_size(reader);
    problem->n = read_size(reader);
    read_matrices(reader, problem);
    read_end(reader, problem, '\0');
}

static bool run_svd(struct call *call, const struct problem *problem, bool keeps_small_values)
{
    const struct span first = {0, min_i64(problem->m, problem->n)};
    return svd_run(call, problem,
                   (struct svd_results){problem->extras[S],
                                        problem->job == 'O' ? view_columns(problem->a, first)
                                                            : problem->operands[U],
                                        problem->second_job == 'O' ? view_rows(problem->a, first)
                                                                   : problem->operands[VT],
                                        keeps_small_values});
}

static bool run_gesdd(struct call *call, const struct problem *problem)
{
    return run_svd(call, problem, false);
}

static bool run_gesvd(struct call *call, const struct problem *problem)
{
    return run_svd(call, problem, true);
}

#define DEFINE_DRIVER(routine_name, jobs, after_work)                                              \
    DEFINE_ROUTINE(routine_name, read_##routine_name, run_##routine_name,                          \
                   .signature = jobs " M N A LDA S U LDU VT LDVT WORK LWORK " after_work,          \
                   .kernels = {SVD_KERNELS}, .is_lapack = true, .is_never_optimised = true,        \
                   .kept_bytes = svd_kept_bytes);

DEFINE_DRIVER(gesdd, "JOBZ=S", "[RWORK] IWORK INFO")
DEFINE_DRIVER(gesvd, "JOBU=S JOBVT=S", "[RWORK] INFO")
