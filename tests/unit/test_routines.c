/* Each row of the table of routines, against what its reader takes from a call. */
#include "tests/unit/seeded.h"

#include "shim/blas/abi/routine.h"
#include "shim/blas/abi/routines.h"

#define DECLARE(name, ...) extern const struct routine name##_routine;
ROUTINES(DECLARE)

struct row {
    const struct routine *routine;
    size_t arguments, strings;
    bool has_cblas;
};

enum { HAS_CBLAS_BLAS_NAMES = 1, HAS_CBLAS_LAPACK_NAMES = 0, HAS_CBLAS_GFORTRAN_NAMES = 0 };

#define ROW(name, PRECISIONS, NAMES, arguments, strings)                                           \
    {&name##_routine, arguments, strings, HAS_CBLAS_##NAMES},
static const struct row rows[] = {ROUTINES(ROW)};

struct taken {
    size_t words, reals, flags;
};

/* Every word points at a 1, which serves as a size and as a flag, if not a valid one. */
static struct taken read_call(const struct routine *routine, struct dialect dialect)
{
    static int64_t one[16] = {1};
    struct arguments arguments = {0};
    for (size_t i = 0; i < ARGUMENT_WORDS; i++)
        arguments.words[i] = one;
    struct problem problem = {0};
    struct reader reader = reader_of(dialect, &arguments);
    routine->read(&reader, &problem);
    /* A flag that a reader fills in without reading it is an N. */
    const char flags[] = {problem.side, problem.uplo, problem.diagonal, problem.transpose_a,
                          problem.transpose_b};
    struct taken taken = {(size_t)(reader.word - arguments.words),
                          (size_t)(reader.real - arguments.reals), 0};
    for (size_t i = 0; i < sizeof flags; i++)
        taken.flags += flags[i] != '\0' && flags[i] != 'N';
    return taken;
}

static void fortran_calls_have_the_declared_arguments(void **state)
{
    (void)state;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        const struct taken taken = read_call(row->routine, (struct dialect){.element = &element_d});
        assert_int_equal(taken.words, row->arguments);
        assert_int_equal(taken.flags, row->strings);
    }
}

static void cblas_calls_have_one_more(void **state)
{
    (void)state;
    const struct element *const elements[] = {&element_d, &element_z};
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        for (size_t i = 0; row->has_cblas && i < 2; i++) {
            const struct taken taken =
                read_call(row->routine, (struct dialect){elements[i], .by_value = true});
            assert_int_equal(taken.words + taken.reals, row->arguments + 1);
            assert_in_range(taken.reals, 0, sizeof((struct arguments){0}.reals) / sizeof(double));
        }
    }
}

static void signatures_name_every_argument(void **state)
{
    (void)state;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        const char *signature = row->routine->signature;
        assert_true((signature == NULL) != (row->routine->described_as == NULL));
        size_t names = 1;
        for (const char *at = signature; at && *at; at++)
            names += *at == ' ';
        if (signature)
            assert_int_equal(names, row->arguments);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fortran_calls_have_the_declared_arguments),
                                       cmocka_unit_test(cblas_calls_have_one_more),
                                       cmocka_unit_test(signatures_name_every_argument)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
