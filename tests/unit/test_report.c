/* The reader on damaged records, and the arithmetic of reports. */
#include "tests/unit/made_record.h"
#include "tests/unit/seeded.h"
#include "tools/report/internal.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void expect_three_documents(FILE *file)
{
    rewind(file);
    for (int i = 0; i < 3; i++) {
        json_error_t error;
        json_t *document = json_loadf(file, JSON_DISABLE_EOF_CHECK, &error);
        if (!document)
            fail_msg("%s at line %d", error.text, error.line);
        json_decref(document);
    }
}

static void damage_never_crashes_or_breaks_the_json(void **state)
{
    (void)state;
    size_t bytes = 0;
    unsigned char *whole = made_record(&bytes);
    uint64_t seed = 1;
    int shown = 0;
    for (int round = 0; round < 400; round++) {
        uint8_t edits[6 * 12];
        for (size_t i = 0; i < sizeof edits; i++)
            edits[i] = (uint8_t)(seeded_below(&seed, 40) ? seeded_next(&seed) : 254 + i / 6 % 2);
        FILE *json = tmpfile();
        if (show_spoilt_record(whole, bytes, edits, 6 * (size_t)(round % 13), fileno(json))) {
            expect_three_documents(json);
            shown++;
        }
        fclose(json);
    }
    assert_in_range(shown, 250, 399);
    free(whole);
}

static void a_damaged_address_is_never_looked_up(void **state)
{
    (void)state;
    size_t bytes = 0;
    unsigned char *whole = made_record(&bytes);
    for (int damaged = 0; damaged < 2; damaged++) {
        const int fd = memfd_create("record", 0);
        whole[offsetof(struct record_base, sites[1].frames)] ^= damaged;
        assert_int_equal(write(fd, whole, bytes), bytes);
        struct record *record = record_read_from(fd, "", &(struct complaint){""});
        names_find(record, NAMING_FULL);
        assert_int_equal(record->damage != NULL, damaged);
        assert_int_equal(contents_place(&record->contents, 1, 0).offset == 0, damaged);
        assert_int_equal(record->base->sites[1].peak_bytes, 90 * MIB);
        record_free(record);
        close(fd);
    }
    free(whole);
}

static void a_kill_that_is_counted_much_later_is_only_possible(void **state)
{
    (void)state;
    static struct record_base base = {.oom_kills = 4, .exit_info = {.present = 1, .oom_kills = 5}};
    static struct record record = {.base = &base};
    base.exit_info.unix_ns = 59 * SECOND_NS;
    assert_int_equal(ending_of(&record).memory_kill, MEMORY_KILL_YES);
    base.exit_info.unix_ns = SECOND_NS * 5 * 3600;
    assert_int_equal(ending_of(&record).memory_kill, MEMORY_KILL_POSSIBLE);
    assert_null(strstr(ending_of(&record).words, "memory"));
}

static void symbols_are_made_readable(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"__grid_MOD_assemble", "grid::assemble"},
        {"__grid_MOD_assemble.constprop.0", "grid::assemble"},
        {"MAIN__", "main program"},
        {"setup_", "setup"},
        {"inner.3", "inner"},
        {"_ZN3fem4MeshIdE6refineEm.cold", "fem::Mesh<double>::refine"},
        {"malloc@@GLIBC_2.2.5", "malloc"},
        {"__MOD_", "__MOD_"},
        {"", ""}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_string_equal(readable_name(cases[i][0]), cases[i][1]);
}

static void only_wrappers_are_skipped(void **state)
{
    (void)state;
    static const char *const wrappers[] = {"xmalloc", "SuiteSparse_calloc", "operator new[]",
                                           "Pool<int>::allocate", "PyDataMem_UserNEW"};
    static const char *const others[] = {"allocate_arrays", "alloc_grid", "deallocate", "main", ""};
    for (size_t i = 0; i < 5; i++) {
        assert_true(place_is_wrapper(&(struct place){.function = wrappers[i], .file = "a.c"}));
        assert_false(place_is_wrapper(&(struct place){.function = others[i], .file = "a.c"}));
    }
}

static double near_normal(uint64_t *seed)
{
    double sum = 0;
    for (int i = 0; i < 12; i++)
        sum += (double)seeded_below(seed, 1000) / 1000;
    return sum;
}

static void noise_is_taken_for_a_change_at_most_once_in_twenty(void **state)
{
    (void)state;
    uint64_t seed = 7;
    for (size_t runs = 3; runs <= 24; runs *= 2) {
        int false_alarms = 0;
        for (int trial = 0; trial < 2000; trial++) {
            double values[48];
            for (size_t i = 0; i < 2 * runs; i++)
                values[i] = near_normal(&seed);
            const struct spread a = spread_of(values, runs);
            const struct spread b = spread_of(values + runs, runs);
            false_alarms +=
                a.mean - b.mean > noise_between(a, b) || b.mean - a.mean > noise_between(a, b);
        }
        assert_in_range(false_alarms, 30, 125);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(damage_never_crashes_or_breaks_the_json),
        cmocka_unit_test(a_damaged_address_is_never_looked_up),
        cmocka_unit_test(a_kill_that_is_counted_much_later_is_only_possible),
        cmocka_unit_test(symbols_are_made_readable),
        cmocka_unit_test(only_wrappers_are_skipped),
        cmocka_unit_test(noise_is_taken_for_a_change_at_most_once_in_twenty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
