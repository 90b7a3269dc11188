/*
 * The generalised eigenproblems A*z = w*B*z, A*B*z = w*z and B*A*z = w*z, which ITYPE numbers 1
 * to 3. B's Cholesky factor turns each into a standard problem. Without ITYPE, B and LDB, the
 * arguments are those of the standard driver.
 */
#include "shim/blas/routines/internal.h"

#include "shim/blas/routines/selection.h"

enum { B = 3 };                      /* the problem's operand */
enum { ITYPE = PROBLEM_EXTRAS - 1 }; /* its extra */
enum { ADDED_WORDS = 3, MOST_FLAGS = 3 };

struct driver {
    const struct routine *standard;
    struct kernel kernel; /* the library's standard driver */
    size_t b_word;
    size_t word_count;
};

static struct arguments standard_arguments(const struct driver *driver, void *const *given,
                                           void *words[MOST_WORDS])
{
    size_t count = 0;
    for (size_t i = 1; i < driver->word_count; i++)
        if (i != driver->b_word && i != driver->b_word + 1)
            words[count++] = given[i];
    for (size_t i = 0; i < MOST_FLAGS; i++)
        words[count++] = FLAG_LENGTH;
    return (struct arguments){words, count, NULL};
}

static void read_generalised(struct reader *reader, struct problem *problem,
                             const struct driver *driver)
{
    void *words[MOST_WORDS];
    struct reader standard = *reader;
    standard.first_word = standard.word = standard_arguments(driver, reader->word, words).words;
    driver->standard->read(&standard, problem);
    for (size_t kind = 0; kind < WORK_KINDS; kind++)
        problem->work[kind].length_word += problem->work[kind].length_word ? ADDED_WORDS : 0;
    problem->words = reader->word;
    problem->extras[ITYPE] = *reader->word;
    const int64_t type = read_integer(reader), order = problem->n;
    require(reader, !standard.bad && type >= 1 && type <= 3);
    reader->word = reader->first_word + driver->b_word;
    problem->operands[B] = read_matrix(reader, order, order);
    reader->word = reader->first_word + driver->word_count;
    problem->writes[B] = true;
    problem->flops = add_u64(problem->flops, add_u64(volume(order, order, order) / 3 * 7,
                                                     volume(order, order, problem->k)));
}

/* With B = L*L', X := inverse(L)*X or X*inverse(L') for the first type, and else L'*X or X*L. */
static void reduce_side(struct call *call, const struct problem *problem, int64_t type, char side,
                        struct view x)
{
    const bool is_adjoint = ((side == 'R') == (type == 1)) == (problem->uplo == 'L');
    (type == 1 ? solve_triangular_by_blocks : multiply_triangular_by_blocks)(
        call, (struct triangular){side, problem->uplo, is_adjoint ? 'C' : 'N', 'N'},
        problem->operands[B], x);
}

/* Z := inverse(L')*Z, or L*Z for the third type. */
static void transform_back(struct call *call, const struct problem *problem, int64_t type)
{
    const struct span found = {0, problem->range ? integer_get(call, problem->extras[M], 0)
                                                 : problem->k};
    const struct view z = view_columns(problem->range ? problem->b : problem->a, found);
    const bool is_adjoint = (type != 3) == (problem->uplo == 'L');
    (type == 3 ? multiply_triangular_by_blocks : solve_triangular_by_blocks)(
        call, (struct triangular){'L', problem->uplo, is_adjoint ? 'C' : 'N', 'N'},
        problem->operands[B], z);
}

static void solve_standard(struct call *call, const struct problem *problem,
                           const struct driver *driver)
{
    if (driver->standard->run(call, problem))
        return;
    void *words[MOST_WORDS];
    struct arguments arguments = standard_arguments(driver, problem->words, words);
    arguments.reals = NO_REALS;
    subdriver_run(call, &driver->kernel, &arguments, &problem->a, 1);
}

static bool run_generalised(struct call *call, const struct problem *problem,
                            const struct driver *driver)
{
    const int64_t type = integer_get(call, problem->extras[ITYPE], 0);
    const struct view full = temporary_take(call, problem->a);
    if (!full.base)
        return false;
    run_potrf(call, &(struct problem){
                        .a = problem->operands[B], .uplo = problem->uplo, .info = problem->info});
    const int64_t failed_at = integer_get(call, problem->info, 0);
    if (failed_at == 0) {
        fill_hermitian_by_blocks(call, problem->uplo, full, problem->a);
        reduce_side(call, problem, type, 'L', full);
        reduce_side(call, problem, type, 'R', full);
        copy_triangle_by_blocks(call, problem->uplo, problem->a, full);
    }
    temporaries_release(call);
    if (failed_at != 0) {
        if (problem->range)
            integer_set(call, problem->extras[M], 0, 0);
        integer_set(call, problem->info, 0, problem->n + failed_at);
        return true;
    }
    solve_standard(call, problem, driver);
    if (problem->job == 'V')
        transform_back(call, problem, type);
    return true;
}

#define DEFINE_DRIVER(routine_name, standard_name, flags, b_word, word_count, after_b, ...)        \
    extern const struct routine standard_name##_routine;                                           \
    static const struct driver routine_name##_driver = {                                           \
        &standard_name##_routine, {.name = #standard_name}, b_word, word_count};                   \
    static void read_##routine_name(struct reader *reader, struct problem *problem)                \
    {                                                                                              \
        read_generalised(reader, problem, &routine_name##_driver);                                 \
    }                                                                                              \
    static bool run_##routine_name(struct call *call, const struct problem *problem)               \
    {                                                                                              \
        return run_generalised(call, problem, &routine_name##_driver);                             \
    }                                                                                              \
    DEFINE_ROUTINE(routine_name, read_##routine_name, run_##routine_name,                          \
                   .signature = "ITYPE=1 " flags " UPLO N A LDA B LDB " after_b " INFO",           \
                   .kernels = {__VA_ARGS__, &stedc_kernel, &real_rot_kernel, &potrf_kernel,        \
                               &routine_name##_driver.kernel},                                     \
                   .is_lapack = true, .is_never_optimised = true,                                  \
                   .kept_bytes = tridiagonal_kept_bytes);

#define SELECTED SELECTION_ARGUMENTS " WORK LWORK"

DEFINE_DRIVER(sygv, syev, "JOBZ=V", 6, 12, "W WORK LWORK", TRIDIAGONAL_KERNELS)
DEFINE_DRIVER(hegv, heev, "JOBZ=V", 6, 13, "W WORK LWORK RWORK", TRIDIAGONAL_KERNELS)
DEFINE_DRIVER(sygvd, syevd, "JOBZ=V", 6, 14, "W WORK LWORK IWORK LIWORK", TRIDIAGONAL_KERNELS)
DEFINE_DRIVER(hegvd, heevd, "JOBZ=V", 6, 16, "W WORK LWORK RWORK LRWORK IWORK LIWORK",
              TRIDIAGONAL_KERNELS)
DEFINE_DRIVER(sygvx, syevx, "JOBZ=V RANGE=A", 7, 23, SELECTED " IWORK IFAIL", SELECTION_KERNELS)
DEFINE_DRIVER(hegvx, heevx, "JOBZ=V RANGE=A", 7, 24, SELECTED " RWORK IWORK IFAIL",
              SELECTION_KERNELS)
