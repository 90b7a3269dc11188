#include "config/internal.h"
#include "tests/unit/seeded.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct options defaults = OPTIONS_DEFAULTS;

static bool set(struct options *options, const char *name, const char *text,
                struct complaint *complaint)
{
    struct path_base base = {.folder = "/base"};
    complaint->text[0] = '\0';
    return option_set(options, option_find(name), text, &base, complaint);
}

static const char *text_of(const struct options *options, const char *name)
{
    static char text[OPTION_TEXT_BYTES];
    option_text(options, option_find(name), text, sizeof text);
    return text;
}

static void the_stated_defaults_are_the_real_ones(void **state)
{
    (void)state;
    static struct options options = OPTIONS_DEFAULTS;
    struct complaint complaint;
    for (const struct option_row *row = option_table; row < option_table + OPTION_COUNT; row++) {
        assert_string_equal(text_of(&defaults, row->name), row->default_text);
        assert_true(set(&options, row->name, row->default_text, &complaint));
    }
    assert_memory_equal(&options, &defaults, sizeof options);
}

static void values_have_one_plain_spelling(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"limit", "1.5 gb", "1536M"},
        {"limit", "16M", "16M"},
        {"job-limit", "NONE", "none"},
        {"guard", " Strict\r", "strict"},
        {"guard", "64m", "64M"},
        {"guard", "OFF", "off"},
        {"spill_limit", "1M", "1M"},
        {"when_full", "FAIL", "fail"},
        {"verbose", "2", "2"},
        {"dirs", "a: /b c :./d::.", "/base/a:/b c:/base/d:/base"},
        {"dirs", "~/x", "/home/u/x"},
        {"record", "../r-{pid}", "/base/../r-{pid}"},
        {"record", "/{odd}/r", "/{odd}/r"},
        {"record", "off", "none"},
        {"stats", "Off", "off"},
        {"stats", "./on", "/base/on"},
        {"profile", ".hidden", "/base/.hidden"},
    };
    setenv("HOME", "/home/u", 1);
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct options options = OPTIONS_DEFAULTS;
        struct complaint complaint;
        assert_true(set(&options, cases[i][0], cases[i][1], &complaint));
        assert_string_equal(text_of(&options, cases[i][0]), cases[i][2]);
    }
}

static void words_give_their_enums(void **state)
{
    (void)state;
    static const char *const guards[] = {[GUARD_BALANCED] = "balanced",
                                         [GUARD_RELAXED] = "relaxed",
                                         [GUARD_STRICT] = "strict",
                                         [GUARD_SIZE] = "1G",
                                         [GUARD_OFF] = "off"};
    static const char *const stats[] = {
        [STATS_AUTO] = "auto", [STATS_OFF] = "off", [STATS_FILE] = "f"};
    struct options options = OPTIONS_DEFAULTS;
    struct complaint complaint;
    for (size_t kind = 0; kind < COUNT(guards); kind++)
        assert_true(set(&options, "guard", guards[kind], &complaint) && options.guard.kind == kind);
    for (size_t mode = 0; mode < COUNT(stats); mode++)
        assert_true(set(&options, "stats", stats[mode], &complaint) && options.stats == mode);
}

static void a_bad_value_changes_nothing_and_gets_a_fix(void **state)
{
    (void)state;
    static char long_path[OPTION_TEXT_BYTES - 1];
    memset(long_path, 'p', sizeof long_path - 1);
    const char *const cases[][3] = {
        {"limit", "4096", "16 MiB"},
        {"job_limit", "15M", "16 MiB"},
        {"limit", "0", "zero"},
        {"limit", "-1G", "negative"},
        {"limit", "inf", "not a size"},
        {"limit", " ", "empty"},
        {"threshold", "none", "not a size"},
        {"spill_limit", "none", "not a size"},
        {"guard", "SIZE", "relaxed|"},
        {"guard", "0", "zero"},
        {"block_columns", "0", "from 1"},
        {"when_full", "tr", "try|fail"},
        {"verbose", "3", "0|1|2"},
        {"stats", "on", "./on"},
        {"record", "1", "./1"},
        {"record", "r-{PID}", "{pid}"},
        {"record", "out/", "folder"},
        {"dirs", ":", "no folder"},
        {"dirs", "/a,/b", "colon"},
        {"dirs", "/a /b", "colon"},
        {"profile", long_path, "4095"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        static struct options options = OPTIONS_DEFAULTS;
        struct complaint complaint;
        assert_false(set(&options, cases[i][0], cases[i][1], &complaint));
        assert_memory_equal(&options, &defaults, sizeof options);
        if (!strstr(complaint.text, cases[i][2]) || !strstr(complaint.text, "\n  Fix: "))
            fail_msg("%s=%s: %s", cases[i][0], cases[i][1], complaint.text);
    }
}

static void a_slip_leads_to_the_nearest_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"LIMT", "limit"},  {"joblimit", "job_limit"},
                                           {"DIR", "dirs"},    {"block-cols", "block_columns"},
                                           {"GAURD", "guard"}, {"stat", "stats"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_null(option_find(cases[i][0]));
        assert_string_equal(option_nearest(cases[i][0])->name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stated_defaults_are_the_real_ones),
        cmocka_unit_test(values_have_one_plain_spelling),
        cmocka_unit_test(words_give_their_enums),
        cmocka_unit_test(a_bad_value_changes_nothing_and_gets_a_fix),
        cmocka_unit_test(a_slip_leads_to_the_nearest_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
