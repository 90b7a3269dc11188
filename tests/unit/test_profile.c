#include "config/internal.h"
#include "tests/unit/seeded.h"
#include "tools/calibrate/internal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct blas_identity sample_blas = {"OpenBLAS", "0.3.21", "Haswell", "pthread", 2, 4};

static int load_sample(void **state)
{
    (void)state;
    setenv("SPILLWAY_PROFILE", "tests/samples/profile-1.json", 1);
    settings_load();
    tuning_load();
    return 0;
}

static struct tuning_query product(uint64_t order, uint64_t columns)
{
    return (struct tuning_query){&sample_blas, "gemm", 'd', "NN", order, order, columns};
}

static struct tuning tuned(struct tuning_query query)
{
    return tuning_for(&query);
}

static void the_nearest_shape_applies(void **state)
{
    (void)state;
    const struct tuning tuning = tuned(product(300, 150000));
    assert_int_equal(tuning.preferred_columns, 1024);
    assert_int_equal(tuning.preferred_workspace_bytes, 4 * MIB);
    assert_int_equal(tuning.workspace_bytes_per_thread, MIB);
    assert_string_equal(tuning.note, "1024 columns, as measured for dgemm NN 256x200000x256");
    assert_int_equal(tuned(product(128, 9000000)).preferred_columns, 1024);
    assert_int_equal(tuned(product(420, 100000)).preferred_columns, 1024);

    const struct tuning whole = tuned(product(500, 50000));
    assert_int_equal(whole.preferred_columns, 0);
    assert_int_equal(whole.preferred_workspace_bytes, UNBOUNDED);
    assert_string_equal(whole.note, "whole calls, as measured for dgemm NN 800x20000x800");
}

static void other_shapes_are_left_alone(void **state)
{
    (void)state;
    struct tuning_query queries[] = {product(256, 200000), product(256, 200000),
                                     product(256, 200000), product(256, 200000),
                                     product(256, 200000), product(256, 49999)};
    queries[0].operation = "trsm";
    queries[1].type = 's';
    queries[2].layout[1] = 'T';
    queries[3].rows = 127;
    queries[4].inner = 513;
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        assert_int_equal(tuned(queries[i]).preferred_columns, 0);
        assert_non_null(strstr(tuned(queries[i]).note, "no measured shape is near"));
    }
}

static void another_blas_gets_the_defaults_and_the_reason(void **state)
{
    (void)state;
    static const struct {
        struct blas_identity blas;
        const char *reason;
    } cases[] = {
        {{"BLIS", "0.3.21", "Haswell", "pthread", 2, 4}, "OpenBLAS, not BLIS"},
        {{"OpenBLAS", "0.3.22", "Haswell", "pthread", 2, 4}, "version 0.3.21, not 0.3.22"},
        {{"OpenBLAS", "0.3.21", "Zen", "pthread", 2, 4}, "Haswell, not Zen"},
        {{"OpenBLAS", "0.3.21", "Haswell", "openmp", 2, 4}, "pthread, not openmp"},
        {{"OpenBLAS", "0.3.21", "Haswell", "pthread", 8, 4}, "thread count of 2, not 8"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct tuning_query query = product(256, 200000);
        query.blas = &cases[i].blas;
        assert_int_equal(tuned(query).preferred_columns, 0);
        assert_int_equal(tuned(query).workspace_bytes_per_thread, 2 * MIB);
        assert_non_null(strstr(tuned(query).note, cases[i].reason));
    }
}

static void a_disk_is_known_by_its_device(void **state)
{
    (void)state;
    assert_in_range(tuning_disk_bandwidth("/."), 299999999, 300000000);
    assert_int_equal(tuning_disk_bandwidth("/proc"), 0);
    assert_int_equal(tuning_disk_bandwidth("/no/such/folder"), 0);
}

enum { COLUMNS = 100000 };

/* Every call takes 1 s, but for those of one width, which take `seconds` in turn. */
struct timings {
    uint64_t width;
    double seconds[7];
    size_t next;
};

static double scripted(uint64_t width, void *context)
{
    struct timings *timings = context;
    return width == timings->width ? timings->seconds[timings->next++] : 1;
}

static uint64_t chosen(struct timings timings)
{
    return widths_choose(COLUMNS, scripted, &timings).columns;
}

static void only_a_clear_and_steady_win_is_preferred(void **state)
{
    (void)state;
    assert_int_equal(chosen((struct timings){4096, {.8, .8, .8, .8, .8, .8, .8}, 0}), 4096);
    assert_int_equal(chosen((struct timings){4096, {.5, .5, .98, .98, .98, .98, .98}, 0}), COLUMNS);
    assert_int_equal(chosen((struct timings){4096, {.8, .8, .8, .8, .8, .8, 1.1}, 0}), COLUMNS);
}

static void a_written_profile_reads_back_except_for_names_that_are_not_utf8(void **state)
{
    (void)state;
    static struct profile written;
    static struct profile found;
    struct complaint cause = {""};
    assert_int_equal(profile_read("tests/samples/profile-1.json", &written, &cause), PROFILE_READ);
    written.disk_count = 2;
    written.disks[1] = (struct profile_disk){"/a \"b\"\\\t<\u00e9\ufffd\U0001f4be>", 1, 2, 5};
    written.disks[0] = (struct profile_disk){"/latin-\xe9", 3, 4, 0};
    written.preferences[0].source[0] = '\xff';

    char path[] = "/tmp/spillway-profile-XXXXXX";
    close(mkstemp(path));
    assert_true(profile_write(&written, path));
    const enum profile_result reading = profile_read(path, &found, &cause);
    unlink(path);

    assert_int_equal(reading, PROFILE_READ);
    assert_int_equal(profile_fit(&found, &written.blas), PROFILE_APPLIES);
    assert_int_equal(found.workspace_bytes_per_thread, written.workspace_bytes_per_thread);
    assert_int_equal(found.flops_per_second, written.flops_per_second);
    assert_int_equal(found.disk_count, 1);
    assert_memory_equal(&found.disks[0], &written.disks[1], sizeof *found.disks);
    assert_int_equal(found.preference_count, written.preference_count);
    assert_string_equal(found.preferences[0].source, "record");
    assert_memory_equal(&found.preferences[1], &written.preferences[1], sizeof *found.preferences);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_shape_applies),
        cmocka_unit_test(other_shapes_are_left_alone),
        cmocka_unit_test(another_blas_gets_the_defaults_and_the_reason),
        cmocka_unit_test(a_disk_is_known_by_its_device),
        cmocka_unit_test(only_a_clear_and_steady_win_is_preferred),
        cmocka_unit_test(a_written_profile_reads_back_except_for_names_that_are_not_utf8),
    };
    return cmocka_run_group_tests_name("profile", tests, load_sample, NULL);
}
