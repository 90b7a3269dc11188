#include "config/internal.h"
#include "tests/unit/seeded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define SAMPLE "tests/samples/options.ini"

static struct options options;
static struct loading loading;

static void begin(const char *config, const char *program)
{
    options = (struct options)OPTIONS_DEFAULTS;
    snprintf(options.config, sizeof options.config, "%s", config);
    loading =
        (struct loading){.options = &options, .program_paths = {program}, .base.folder = "/base"};
}

static bool read_bytes(const char *bytes, size_t byte_count)
{
    begin("a.ini", "/bin/solver");
    return ini_read_bytes(&loading, bytes, byte_count);
}

static void read_cleanly(const char *text)
{
    if (!read_bytes(text, strlen(text)) || *loading.warnings.text)
        fail_msg("%s\ngave: %s%s", text, loading.error.text, loading.warnings.text);
}

static void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text, part);
}

static void the_sample_sets_every_option(void **state)
{
    (void)state;
    begin(SAMPLE, "other");
    assert_true(ini_read_file(&loading));
    assert_string_equal(loading.warnings.text, "");
    assert_int_equal(options.limit_bytes, 4 * GIB);
    assert_int_equal(options.job_limit_bytes, 64 * GIB);
    assert_int_equal(options.guard.kind, GUARD_STRICT);
    assert_int_equal(options.workspace_cap_bytes, 512 * MIB);
    assert_int_equal(options.block_columns, 256);
    assert_int_equal(options.threshold_bytes, 2 * MIB);
    assert_int_equal(options.spill_limit_bytes, 1536 * GIB);
    assert_int_equal(options.when_full, WHEN_FULL_FAIL);
    assert_int_equal(options.page_cache, PAGE_CACHE_DROP);
    assert_int_equal(options.verbose, 1);
    assert_string_equal(options.dirs, "/scratch/spill:/var/tmp");
    assert_string_equal(options.profile, "/etc/spillway/host.json");
    assert_string_equal(options.record, "/scratch/records/{job}-{rank}.rec");
    assert_string_equal(options.stats_file, "/scratch/stats/{host}-{pid}.json");

    begin(SAMPLE, "./solver");
    assert_true(ini_read_file(&loading));
    assert_int_equal(options.limit_bytes, 12 * GIB);
    assert_int_equal(options.guard.size_bytes, 768 * MIB);
}

static void every_way_of_typing_gives_the_clean_result(void **state)
{
    (void)state;
    static const char *const files[] = {
        "[spillway]\njob_limit=4G\ndirs=/a b",
        "\ufeff[spillway]\r\njob_limit = 4G\r\ndirs = /a b\r\n\x1a",
        "[spillway]\rjob_limit = 4G\rdirs = /a b\r",
        "  [spillway] # ours\n    job_limit = 4G\n\tdirs = /a b\n",
        "[spillway]\njob_limit = 4G # a lot\ndirs = /a b\t; local\n  # end\n",
        "[spillway]\njob_limit = \"4G\" # it's \"a lot\"\ndirs = '/a b';\n",
        "[ SPILLWAY ]\nJOB_LIMIT = 4g\nDirs: /a b\n",
        "[spillway]\njob-limit\u00a0=\u00a04\u202fGiB;\n\u200bdirs = \u201c/a b\u201d\n",
        "export SPILLWAY_JOB_LIMIT=4G\n--dirs=/a b\n",
        "[Program \"solver\"]\njob limit = 4G\n[spillway]\njob_limit = 1G\ndirs = /a b\n",
        "[spillway]\njob_limit = 4G\ndirs = /a b\nrecord =\n[program Solver]\ndirs = /c\n",
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        read_cleanly(files[i]);
        assert_int_equal(options.job_limit_bytes, 4 * GIB);
        assert_string_equal(options.dirs, "/a b");
    }
    read_cleanly("record = \"/a #1; b\"\nprofile = /c#2\n");
    assert_string_equal(options.record, "/a #1; b");
    assert_string_equal(options.profile, "/c#2");
}

static void utf16_is_read_in_both_orders(void **state)
{
    (void)state;
    static const uint16_t text[] = u"\ufeff[spillway]\r\ndirs = /\u00e9\u4e2d\U0001f4be";
    const size_t units = COUNT(text) - 1;
    for (size_t high = 0; high < 2; high++) {
        char bytes[sizeof text];
        for (size_t i = 0; i < units; i++) {
            bytes[2 * i + high] = (char)(text[i] >> 8);
            bytes[2 * i + 1 - high] = (char)text[i];
        }
        assert_true(read_bytes(bytes, 2 * units));
        assert_string_equal(options.dirs, "/\u00e9\u4e2d\U0001f4be");
    }
}

static void long_lines_are_whole_or_refused(void **state)
{
    (void)state;
    static char text[3 * INI_LONGEST_LINE_BYTES];
    snprintf(text, sizeof text, "#%0*d\ndirs = /%03000d\n", INI_LONGEST_LINE_BYTES - 1, 0, 0);
    read_cleanly(text);
    assert_int_equal(strlen(options.dirs), 3001);
    snprintf(text, sizeof text, "\n#%0*d limit = 1G\n", INI_LONGEST_LINE_BYTES, 0);
    assert_false(read_bytes(text, strlen(text)));
    assert_contains(loading.error.text, "a.ini:2: this line is longer than 8192");

    char name[101];
    snprintf(name, sizeof name, "%0100d", 1);
    snprintf(text, sizeof text, "[program %s]\nlimit=1G\n[program %0100d]\nlimit=2G", name, 2);
    begin("a.ini", name);
    assert_true(ini_read_bytes(&loading, text, strlen(text)));
    assert_int_equal(options.limit_bytes, GIB);
}

/* As it is usually built, inih cuts lines at 200 bytes and at " ;", and goes on after a fault. */
static void the_way_that_inih_was_built_does_not_show(void **state)
{
    (void)state;
    char text[2048];
    snprintf(text, sizeof text, "%300slimit%300s=%300s1G\n; %0300d = 1\nrecord = '/a ;b'\n", "", "",
             "", 0);
    read_cleanly(text);
    assert_int_equal(options.limit_bytes, GIB);
    assert_string_equal(options.record, "/a ;b");

    snprintf(text, sizeof text, "limit ; old = 2G\nlimit%300sx = 3G\n%0300d = 4G\n", "", 0);
    assert_true(read_bytes(text, strlen(text)));
    assert_int_equal(options.limit_bytes, ((struct options)OPTIONS_DEFAULTS).limit_bytes);
    assert_contains(loading.warnings.text, "a.ini:1: ignoring \"limit ");
    assert_contains(loading.warnings.text, "a.ini:3: ignoring \"000");

    static const char two_faults[] = "oops\nlimit = 4X\n";
    assert_false(read_bytes(two_faults, strlen(two_faults)));
    assert_contains(loading.error.text, "a.ini:1: \"oops\" is not a setting");
}

static void paths_take_variables(void **state)
{
    (void)state;
    setenv("WHO", "ann", 1);
    unsetenv("NOWHERE");
    read_cleanly("dirs = $NOWHERE/x:/s/$WHO:rel\nrecord = /r/${WHO}_{pid}$\n");
    assert_string_equal(options.dirs, "/s/ann:/base/rel");
    assert_string_equal(options.record, "/r/ann_{pid}$");
}

static void a_fault_names_its_line_and_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\r\n\r\nlimit = 4X", "a.ini:3: limit = \"4X\" is not a size"},
        {"limit =\n  4G", "a.ini:2: \"4G\" is not a setting"},
        {"[spillway\n", "a.ini:1: this is not a section heading"},
        {"[spillway] limit = 1G", "a.ini:1: this is not a section heading"},
        {"[program]", "a.ini:1: this section needs a program's name"},
        {"[program ./solver]", "a.ini:1: this section needs a program's name"},
        {"[program other]\nguard = lax", "a.ini:2: guard = \"lax\" is not one of"},
        {"dirs = \"/a", "a.ini:1: the quotes"},
        {"config = b.ini", "a.ini:1: one INI file can't name another"},
        {"record = $NOWHERE/r", "a.ini:1: record = \"$NOWHERE/r\" uses $NOWHERE"},
        {"limit = \x1b[2J", "\"?[2J\""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_false(read_bytes(cases[i][0], strlen(cases[i][0])));
        assert_contains(loading.error.text, cases[i][1]);
        assert_contains(loading.error.text, "\n  Fix: ");
    }
    assert_false(read_bytes("limit = 1G\0B", 12));
    assert_contains(loading.error.text, "a.ini:1: this line holds a zero byte");
}

static void doubtful_lines_draw_warnings(void **state)
{
    (void)state;
    static const char text[] = "limt = 1G\nlimit = 2G\nlimit = 3G\n[spilway]\nlimit = 4G\n";
    assert_true(read_bytes(text, strlen(text)));
    assert_int_equal(options.limit_bytes, 3 * GIB);
    assert_contains(loading.warnings.text, "a.ini:1: ignoring \"limt\"");
    assert_contains(loading.warnings.text, "Did you mean limit?");
    assert_contains(loading.warnings.text, "a.ini:3: limit was already set on line 2");
    assert_contains(loading.warnings.text, "a.ini:4: ignoring the section [spilway]");
    assert_true(read_bytes("", 0));
    assert_contains(loading.warnings.text, "a.ini is empty");
}

static void assert_values_read_back(void)
{
    for (const struct option_row *row = option_table; row < option_table + OPTION_COUNT; row++) {
        char text[OPTION_TEXT_BYTES];
        option_text(&options, row, text, sizeof text);
        if (!option_set(&options, row, text, &loading.base, &loading.error))
            fail_msg("%s = %s %s", row->name, text, loading.error.text);
    }
}

static void damaged_files_give_valid_options_or_a_line(void **state)
{
    (void)state;
    static const char awkward[] = "\n\r\"'#;[]=:${}~./ \0\xff\xfe\xc2\xa0";
    char sample[1024];
    FILE *stream = fopen(SAMPLE, "r");
    assert_non_null(stream);
    const size_t length = fread(sample, 1, sizeof sample, stream);
    fclose(stream);
    uint64_t seed = 3;
    unsigned accepted = 0;
    for (int round = 0; round < 10000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, length);
        for (uint64_t edits = seeded_size(&seed, 3); edits-- > 0;)
            text[seeded_below(&seed, length)] = awkward[seeded_below(&seed, sizeof awkward)];
        if (read_bytes(text, length - seeded_size(&seed, 8))) {
            assert_values_read_back();
            accepted++;
        } else {
            assert_contains(loading.error.text, "a.ini:");
        }
    }
    assert_in_range(accepted, 1000, 9000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sample_sets_every_option),
        cmocka_unit_test(every_way_of_typing_gives_the_clean_result),
        cmocka_unit_test(utf16_is_read_in_both_orders),
        cmocka_unit_test(long_lines_are_whole_or_refused),
        cmocka_unit_test(the_way_that_inih_was_built_does_not_show),
        cmocka_unit_test(paths_take_variables),
        cmocka_unit_test(a_fault_names_its_line_and_cause),
        cmocka_unit_test(doubtful_lines_draw_warnings),
        cmocka_unit_test(damaged_files_give_valid_options_or_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
