/* The table of large allocations. */
#include "shim/budget/internal.h"
#include "tests/unit/seeded.h"

#include <pthread.h>
#include <stdlib.h>

enum { ADDRESSES = 600, RIVALS = 3, RIVAL_ROUNDS = 300, OWN = ADDRESSES / RIVALS };

static char *addresses[ADDRESSES];

/* Addresses that share two buckets, so that the chains are long. They are never followed. */
static int choose_addresses(void **state)
{
    (void)state;
    uintptr_t next = 16;
    for (size_t count = 0; count < ADDRESSES; next += 16)
        if (allocation_bucket((void *)next) < 2)
            addresses[count++] = (char *)next;
    return 0;
}

static bool add(char *start, uint64_t bytes)
{
    return allocation_table_add(
        &(struct allocation){.start = start, .bytes = bytes, .region.start = start});
}

static void random_use_matches_an_array(void **state)
{
    (void)state;
    uint64_t expected_bytes[ADDRESSES] = {0};
    struct allocation found;
    for (uint64_t seed = 1, step = 1; step < 30000; step++) {
        const size_t i = seeded_below(&seed, ADDRESSES);
        if (seeded_below(&seed, 3) > 0) {
            assert_true(add(addresses[i], step) && allocation_table_may_hold(addresses[i]));
            expected_bytes[i] = step;
        }
        const size_t j = seeded_below(&seed, ADDRESSES);
        const bool removes = seeded_below(&seed, 2);
        found.bytes = 0;
        assert_int_equal(
            (removes ? allocation_table_remove : allocation_table_find)(addresses[j], &found),
            expected_bytes[j] > 0);
        assert_int_equal(found.bytes, expected_bytes[j]);
        expected_bytes[j] *= !removes;
    }
    assert_false(allocation_table_find(NULL, &found));
    for (size_t i = 0; i < ADDRESSES; i++)
        assert_int_equal(allocation_table_remove(addresses[i], &found), expected_bytes[i] > 0);
    for (size_t i = 0; i < ADDRESSES; i++)
        assert_false(allocation_table_may_hold(addresses[i]));
}

/* Counts the entries of its own that it failed to find, while the others' come and go. */
static void *rival(void *first)
{
    char **own = first;
    uintptr_t lost = 0;
    struct allocation found;
    for (size_t round = 0; round < RIVAL_ROUNDS; round++) {
        for (size_t i = 0; i < OWN; i++)
            add(own[i], 1);
        for (size_t i = OWN; i-- > 0;)
            lost +=
                !allocation_table_find(own[i], &found) + !allocation_table_remove(own[i], &found);
    }
    return (void *)lost;
}

static void a_reader_never_misses_a_live_entry(void **state)
{
    (void)state;
    pthread_t threads[RIVALS];
    for (size_t i = 0; i < RIVALS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, rival, &addresses[OWN * i]), 0);
    for (size_t i = 0; i < RIVALS; i++) {
        void *lost = NULL;
        pthread_join(threads[i], &lost);
        assert_null(lost);
    }
}

static void untouched_heap_pages_are_promised(void **state)
{
    (void)state;
    struct allocation block = {.start = pages_map(40 * MIB), .bytes = 40 * MIB};
    if (!block.start)
        abort();
    pages_advise(block.start, block.bytes, MADV_NOHUGEPAGE);
    assert_true(allocation_table_add(&block) && add(addresses[0], GIB));
    assert_int_equal(allocation_table_survey().granted_bytes, 40 * MIB);
    assert_int_equal(allocation_table_survey().promised_bytes, 40 * MIB);
    memset(block.start + 30 * MIB, 1, 3 * MIB);
    assert_int_equal(allocation_table_totals().promised_bytes, 40 * MIB);
    assert_int_equal(allocation_table_survey().promised_bytes, 37 * MIB);
    memset(block.start, 1, 20 * MIB);
    assert_int_equal(allocation_table_survey().promised_bytes, 17 * MIB);
    /* As realloc() does: what is known of a block leaves the table with it, and comes back. */
    assert_true(allocation_table_remove(block.start, &block));
    assert_int_equal(allocation_table_totals().promised_bytes, 0);
    assert_true(allocation_table_add(&block) && allocation_table_add(&block));
    assert_int_equal(allocation_table_totals().granted_bytes, 40 * MIB);
    assert_int_equal(allocation_table_totals().promised_bytes, 17 * MIB);
    memset(block.start, 1, 40 * MIB);
    assert_int_equal(allocation_table_survey().promised_bytes, 0);
    assert_true(allocation_table_remove(block.start, &block));
    assert_int_equal(allocation_table_survey().granted_bytes, 0);
    pages_unmap(block.start, block.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_use_matches_an_array),
                                       cmocka_unit_test(a_reader_never_misses_a_live_entry),
                                       cmocka_unit_test(untouched_heap_pages_are_promised)};
    return cmocka_run_group_tests(tests, choose_addresses, NULL);
}
