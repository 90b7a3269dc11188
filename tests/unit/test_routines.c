/* Each row of the table of routines, against what its reader takes from a call. */
#include "shim/blas/abi/abi.h"
#include "tests/unit/seeded.h"

#define DECLARE(name, ...) extern const struct routine name##_routine;
ROUTINES(DECLARE)

struct row {
    const struct routine *routine;
    size_t arguments, strings;
    bool has_cblas;
    const struct element *elements[4]; /* the precisions that it has, the real ones first */
};

enum {
    HAS_CBLAS_BLAS_NAMES = 1,
    HAS_CBLAS_LAPACK_NAMES = 0,
    HAS_CBLAS_PLAIN_NAME = 0,
    HAS_CBLAS_GFORTRAN_NAMES = 0
};

#define ELEMENT_OF(name, type, ...) &element_##type,
#define ROW(name, PRECISIONS, NAMES, arguments, strings)                                           \
    {&name##_routine, arguments, strings, HAS_CBLAS_##NAMES, {PRECISIONS(ELEMENT_OF, name, 0)}},
static const struct row rows[] = {ROUTINES(ROW)};

struct taken {
    size_t words, reals;
};

/* Every word points at a 1, which serves as a size and as a flag, if not a valid one. */
static struct taken read_call(const struct routine *routine, struct dialect dialect)
{
    static int64_t one[16] = {1};
    void *words[MOST_WORDS];
    for (size_t i = 0; i < MOST_WORDS; i++)
        words[i] = one;
    const struct arguments arguments = {words, MOST_WORDS, NO_REALS};
    struct problem problem = {0};
    struct reader reader = reader_of(dialect, &arguments);
    routine->read(&reader, &problem);
    return (struct taken){(size_t)(reader.word - arguments.words),
                          (size_t)(reader.real - arguments.reals)};
}

static size_t words_of(const struct row *row, const struct element *element)
{
    return read_call(row->routine, (struct dialect){.element = element}).words;
}

/* The precisions can differ by a work array. */
static size_t most_words_of(const struct row *row)
{
    size_t most = 0;
    for (size_t i = 0; i < 4 && row->elements[i]; i++)
        most = max_u64(most, words_of(row, row->elements[i]));
    return most;
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, part)) != NULL; at++)
        count++;
    return count;
}

/* dqrls forwards more than it reads. */
static void fortran_calls_have_the_declared_arguments(void **state)
{
    (void)state;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++)
        assert_int_equal(most_words_of(row), row->routine == &qrls_routine ? 13 : row->arguments);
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
            assert_in_range(taken.reals, 0, REAL_REGISTERS);
        }
    }
}

static void signatures_name_every_argument(void **state)
{
    (void)state;
    for (const struct row *row = rows; row < rows + sizeof rows / sizeof *rows; row++) {
        const char *signature = row->routine->signature;
        assert_true((signature == NULL) != (row->routine->described_as == NULL));
        if (!signature)
            continue;
        const size_t names = 1 + count_in(signature, " ");
        for (size_t i = 0; i < 4 && row->elements[i]; i++) {
            const char *absent = row->elements[i]->is_complex ? "{" : "[";
            assert_int_equal(names - count_in(signature, absent), words_of(row, row->elements[i]));
        }
        static const char *const flags[] = {"JOB",  "RANGE", "UPLO", "TRANS",
                                            "SIDE", "DIAG",  "NORM="};
        size_t strings = 0;
        for (size_t i = 0; i < sizeof flags / sizeof *flags; i++)
            strings += count_in(signature, flags[i]);
        assert_int_equal(strings, row->strings);
    }
}

static void *received[MOST_WORDS];
static double received_reals[2];

static void keep(const struct arguments *arguments)
{
    memcpy(received, arguments->words, arguments->count * sizeof *received);
    memcpy(received_reals, arguments->reals, sizeof received_reals);
}

#define RECEIVER(declared, hidden)                                                                 \
    static void receive_##declared(PARAMETERS(declared, hidden))                                   \
    {                                                                                              \
        keep(RECEIVED(declared, hidden));                                                          \
    }
RECEIVER(1, 0)
RECEIVER(6, 1)
RECEIVER(21, 3)
RECEIVER(29, 4)

static void every_word_arrives_in_its_place(void **state)
{
    (void)state;
    const struct {
        any_function *function;
        size_t count;
    } receivers[] = {{(any_function *)receive_1, 1},
                     {(any_function *)receive_6, 7},
                     {(any_function *)receive_21, 24},
                     {(any_function *)receive_29, 33}};
    void *words[MOST_WORDS];
    for (size_t i = 0; i < MOST_WORDS; i++)
        words[i] = &words[i];
    for (size_t i = 0; i < sizeof receivers / sizeof *receivers; i++) {
        memset(received, 0, sizeof received);
        call_with(receivers[i].function,
                  &(struct arguments){words, receivers[i].count, (double[]){0.5, -2}});
        assert_memory_equal(received, words, receivers[i].count * sizeof *words);
        assert_true(received_reals[0] == 0.5 && received_reals[1] == -2);
    }
}

/* N, then a matrix and its leading dimension for every operand, then WORK LWORK IWORK LIWORK. */
static void read_many(struct reader *reader, struct problem *problem)
{
    const int64_t order = read_size(reader);
    for (size_t i = 0; i < PROBLEM_OPERANDS; i++)
        problem->operands[i] = read_matrix(reader, order, (int64_t)i + 1);
    problem->writes[PROBLEM_OPERANDS - 1] = true;
    read_work(reader, problem, WORK_ELEMENTS, 2 * order);
    read_work(reader, problem, WORK_INTEGERS, order);
}

static enum verdict measure_many(int32_t work_length, int32_t integers_length,
                                 struct call_shape *shape)
{
    enum { COUNT = 1 + 2 * PROBLEM_OPERANDS + 4 };
    int32_t order = 10;
    void *words[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        words[i] = &order;
    words[COUNT - 3] = &work_length;
    words[COUNT - 1] = &integers_length;
    *shape = (struct call_shape){0};
    return measure_with(read_many, (struct dialect){.element = &element_d},
                        &(struct arguments){words, COUNT, NO_REALS}, shape);
}

static void every_operand_is_measured(void **state)
{
    (void)state;
    struct call_shape shape;
    assert_int_equal(measure_many(20, 10, &shape), VERDICT_VALID);
    assert_int_equal(shape.operand_bytes,
                     sizeof(double) * 10 * PROBLEM_OPERANDS * (PROBLEM_OPERANDS + 1) / 2);
}

static void a_short_work_array_is_bad_unless_another_asks_for_lengths(void **state)
{
    (void)state;
    struct call_shape shape;
    assert_int_equal(measure_many(19, 10, &shape), VERDICT_BAD_ARGUMENT);
    assert_int_equal(measure_many(20, 9, &shape), VERDICT_BAD_ARGUMENT);
    assert_int_equal(measure_many(-1, 0, &shape), VERDICT_NO_RESULT);
    assert_int_equal(measure_many(0, -1, &shape), VERDICT_NO_RESULT);
    assert_int_equal(shape.operand_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fortran_calls_have_the_declared_arguments),
        cmocka_unit_test(cblas_calls_have_one_more),
        cmocka_unit_test(signatures_name_every_argument),
        cmocka_unit_test(every_word_arrives_in_its_place),
        cmocka_unit_test(every_operand_is_measured),
        cmocka_unit_test(a_short_work_array_is_bad_unless_another_asks_for_lengths)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
