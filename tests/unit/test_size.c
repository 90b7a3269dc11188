#include "config/config.h"
#include "tests/unit/seeded.h"

#include <stdio.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void sizes_are_binary_in_any_case(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {
        {"4G", 4 * GIB},
        {"4GiB", 4 * GIB},
        {"4Gi", 4 * GIB},
        {"1.5 gb", 1536 * MIB},
        {"512m", 512 * MIB},
        {"64KB", 64 * KIB},
        {"2T", 2048 * GIB},
        {"1000", 1000},
        {"1000 B", 1000},
        {" 4G\r\n", 4 * GIB},
        {"+.5k", 512},
        {"010M", 10 * MIB},
        {"0", 0},
        {"0.1K", 102},
        {"0.99999999999999999999999999G", GIB - 1},
        {"18446744073709551614", UINT64_MAX - 1},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        uint64_t bytes = 7;
        assert_int_equal(size_parse(cases[i].text, &bytes), NUMBER_OK);
        assert_int_equal(bytes, cases[i].bytes);
    }
}

static void assert_fault(const char *text, enum number_fault fault)
{
    uint64_t bytes = 7;
    if (size_parse(text, &bytes) != fault || bytes != 7)
        fail_msg("\"%s\" should be refused because it %s", text, size_fault_text(fault));
}

static void other_texts_are_refused(void **state)
{
    (void)state;
    static const char *const malformed[] = {"",    " ",    "G",   ".",     "4X",     "4GG", "4 G B",
                                            "4iB", "1,5G", "1.5", "4.096", "1.2.3G", "1e9", "0x10",
                                            "nan", "inf",  "50%", "4G 2G", "1 000M", "--4G"};
    for (size_t i = 0; i < COUNT(malformed); i++)
        assert_fault(malformed[i], NUMBER_MALFORMED);
    assert_fault("-4G", NUMBER_NEGATIVE);
    assert_fault("16E", NUMBER_TOO_LARGE);
    assert_fault("18446744073709551615", NUMBER_TOO_LARGE);
    assert_fault("99999999999999999999999999K", NUMBER_TOO_LARGE);
}

static void counts_are_whole_and_have_no_unit(void **state)
{
    (void)state;
    uint64_t count = 0;
    assert_int_equal(count_parse(" 256 ", &count), NUMBER_OK);
    assert_int_equal(count_parse("2.5", &count), NUMBER_MALFORMED);
    assert_int_equal(count_parse("1K", &count), NUMBER_MALFORMED);
    assert_int_equal(count_parse("-1", &count), NUMBER_NEGATIVE);
    assert_int_equal(count, 256);
}

static void texts_round_to_a_tenth(void **state)
{
    (void)state;
    assert_string_equal(SIZE(0), "0 B");
    assert_string_equal(SIZE(1023), "1023 B");
    assert_string_equal(SIZE(KIB), "1.0 KiB");
    assert_string_equal(SIZE(37 * MIB + 500 * KIB), "37.5 MiB");
    assert_string_equal(SIZE(GIB - 1), "1.0 GiB");
    assert_string_equal(SIZE(UNBOUNDED - 1), "16.0 EiB");
    assert_string_equal(SIZE(UNBOUNDED), "unlimited");
    assert_string_equal(size_exact_text(1536 * MIB).text, "1536M");
}

static void written_sizes_read_back(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        const uint64_t bytes = seeded_size(&seed, 32) << seeded_below(&seed, 31);
        uint64_t exact = 0;
        uint64_t rounded = 0;
        assert_int_equal(size_parse(size_exact_text(bytes).text, &exact), NUMBER_OK);
        assert_int_equal(exact, bytes);
        assert_int_equal(size_parse(SIZE(bytes), &rounded), NUMBER_OK);
        assert_in_range(rounded, bytes - bytes / 19, bytes + bytes / 19);
    }
}

static void random_texts_give_a_size_or_leave_it_alone(void **state)
{
    (void)state;
    static const char alphabet[] = "0123456789999..,+- kKmMgGtTeEiIbBx\xff";
    uint64_t seed = 2;
    unsigned accepted = 0;
    for (int round = 0; round < 100000; round++) {
        char text[32] = "";
        for (uint64_t i = seeded_size(&seed, 5); i-- > 0;)
            text[i] = alphabet[seeded_below(&seed, sizeof alphabet - 1)];
        uint64_t bytes = UNBOUNDED;
        const int ok = size_parse(text, &bytes) == NUMBER_OK;
        assert_int_equal(ok, bytes != UNBOUNDED);
        accepted += ok;
    }
    assert_true(accepted > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_binary_in_any_case),
        cmocka_unit_test(other_texts_are_refused),
        cmocka_unit_test(counts_are_whole_and_have_no_unit),
        cmocka_unit_test(texts_round_to_a_tenth),
        cmocka_unit_test(written_sizes_read_back),
        cmocka_unit_test(random_texts_give_a_size_or_leave_it_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
