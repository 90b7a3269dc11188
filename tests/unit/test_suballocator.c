#include "planner/placement/placement.h"
#include "tests/unit/seeded.h"

#include <stdbool.h>
#include <string.h>

enum { BLOCK_BYTES = 1024 };

static uint64_t taken(struct suballocator *block, uint64_t bytes, uint64_t alignment)
{
    uint64_t offset = UINT64_MAX;
    assert_int_equal(suballocator_take(block, bytes, alignment, &offset), SUBALLOCATOR_OK);
    return offset;
}

static void each_misuse_has_its_own_error(void **state)
{
    (void)state;
    struct extent storage[2];
    struct suballocator block;
    uint64_t offset = 0;
    suballocator_init(&block, BLOCK_BYTES, storage, 2);
    assert_int_equal(taken(&block, 10, 0), 0);
    assert_int_equal(suballocator_take(&block, 0, 0, &offset), SUBALLOCATOR_ZERO_SIZE);
    assert_int_equal(suballocator_take(&block, 1, 48, &offset), SUBALLOCATOR_BAD_ALIGNMENT);
    assert_int_equal(suballocator_take(&block, 961, 0, &offset), SUBALLOCATOR_NO_ROOM);
    assert_int_equal(suballocator_take(&block, UINT64_MAX, 1, &offset), SUBALLOCATOR_NO_ROOM);
    assert_int_equal(taken(&block, 10, 0), 64);
    assert_int_equal(suballocator_take(&block, 1, 0, &offset), SUBALLOCATOR_TOO_MANY);
    assert_int_equal(suballocator_resize(&block, 64, 0), SUBALLOCATOR_ZERO_SIZE);
    assert_int_equal(suballocator_free(&block, 65), SUBALLOCATOR_UNKNOWN_OFFSET);
    assert_int_equal(suballocator_free(&block, BLOCK_BYTES), SUBALLOCATOR_UNKNOWN_OFFSET);
    assert_int_equal(suballocator_free(&block, 64), SUBALLOCATOR_OK);
    assert_int_equal(suballocator_free(&block, 64), SUBALLOCATOR_ALREADY_FREE);
    assert_int_equal(block.live_count, 1);
}

static void alignment_does_not_wrap_at_the_top(void **state)
{
    (void)state;
    struct extent storage[2];
    struct suballocator block;
    uint64_t offset = 0;
    suballocator_init(&block, UINT64_MAX, storage, 2);
    taken(&block, UINT64_MAX - 8, 1);
    assert_int_equal(suballocator_take(&block, 1, 64, &offset), SUBALLOCATOR_NO_ROOM);
}

/* The model is a flag for each byte. */
static bool is_free(const char *used, uint64_t offset, uint64_t bytes)
{
    return offset + bytes <= BLOCK_BYTES && !memchr(used + offset, 1, bytes);
}

static void take_both(struct suballocator *block, char *used, uint64_t bytes, uint64_t alignment)
{
    uint64_t first = 0;
    while (first < BLOCK_BYTES && !is_free(used, first, bytes))
        first += alignment;
    if (first >= BLOCK_BYTES) {
        assert_int_equal(suballocator_take(block, bytes, alignment, &first), SUBALLOCATOR_NO_ROOM);
        return;
    }
    assert_int_equal(taken(block, bytes, alignment), first);
    memset(used + first, 1, bytes);
}

/* To 0 bytes means to free. */
static void resize_both(struct suballocator *block, char *used, struct extent old, uint64_t bytes)
{
    memset(used + old.offset, 0, old.bytes);
    const bool has_room = is_free(used, old.offset, bytes);
    assert_int_equal(bytes ? suballocator_resize(block, old.offset, bytes)
                           : suballocator_free(block, old.offset),
                     has_room ? SUBALLOCATOR_OK : SUBALLOCATOR_NO_ROOM);
    memset(used + old.offset, 1, has_room ? bytes : old.bytes);
}

static void assert_same_space(const struct suballocator *block, const char *used)
{
    uint64_t total = 0;
    uint64_t run = 0;
    uint64_t longest = 0;
    for (size_t i = 0; i < BLOCK_BYTES; i++) {
        total += !used[i];
        run = used[i] ? 0 : run + 1;
        longest = run > longest ? run : longest;
    }
    assert_int_equal(suballocator_free_bytes(block), total);
    assert_int_equal(suballocator_largest_span(block), longest);
}

static void random_use_matches_a_model(void **state)
{
    (void)state;
    static struct extent storage[BLOCK_BYTES + 1];
    char used[BLOCK_BYTES] = {0};
    struct suballocator block;
    suballocator_init(&block, BLOCK_BYTES, storage, BLOCK_BYTES + 1);
    uint64_t seed = 6;
    for (int round = 0; round < 20000; round++) {
        const uint64_t action = seeded_below(&seed, 6);
        const uint64_t bytes = 1 + seeded_size(&seed, 8);
        if (action < 3 || block.live_count == 0)
            take_both(&block, used, bytes, UINT64_C(1) << seeded_below(&seed, 8));
        else
            resize_both(&block, used, storage[seeded_below(&seed, block.live_count)],
                        action == 3 ? bytes : 0);
        assert_same_space(&block, used);
    }
    while (block.live_count > 0)
        resize_both(&block, used, storage[0], 0);
    assert_int_equal(taken(&block, BLOCK_BYTES, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_misuse_has_its_own_error),
        cmocka_unit_test(alignment_does_not_wrap_at_the_top),
        cmocka_unit_test(random_use_matches_a_model),
    };
    return cmocka_run_group_tests_name("suballocator", tests, NULL, NULL);
}
