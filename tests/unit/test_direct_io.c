/* The rules of shim/transfer/direct_io.c that a host of one kind can't show from outside. */
#include "shim/transfer/internal.h"
#include "tests/unit/seeded.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <unistd.h>

static int page_size = 4096;

/* Takes the place of libc's, for the code under test. */
int getpagesize(void)
{
    return page_size;
}

static struct pool pool = {.file.filesystem = XFS_SUPER_MAGIC};

static bool is_direct(struct transfer transfer)
{
    if (!pool.file.direct.open)
        pool.file.direct = descriptor_keep(open("/dev/null", O_RDONLY | O_CLOEXEC));
    return direct_io_descriptor(&pool, &transfer) >= 0;
}

static void nothing_is_direct_until_a_search_has_found_no_rdma_library(void **state)
{
    (void)state;
    dma_expect_library();
    assert_false(is_direct((struct transfer){.direction = TRANSFER_LOAD}));
    dma_look();
    assert_true(is_direct((struct transfer){.direction = TRANSFER_LOAD}));
}

static void larger_pages_allow_only_reads(void **state)
{
    (void)state;
    dma_look();
    const int sizes[] = {16384, 65536, 4096};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        page_size = sizes[i];
        assert_true(is_direct((struct transfer){.direction = TRANSFER_LOAD}));
        assert_int_equal(is_direct((struct transfer){.direction = TRANSFER_STORE}),
                         sizes[i] == 4096);
    }
}

static void a_call_that_uses_the_mapping_may_only_read(void **state)
{
    (void)state;
    dma_look();
    assert_true(
        is_direct((struct transfer){.direction = TRANSFER_LOAD, .call_uses_mapping = true}));
    assert_false(
        is_direct((struct transfer){.direction = TRANSFER_STORE, .call_uses_mapping = true}));
}

static void only_whole_chunks_of_a_result_are_writable(void **state)
{
    (void)state;
    const char *result = (const char *)(10 * CHUNK_BYTES + 8);
    assert_int_equal(direct_io_writable(result, 3 * CHUNK_BYTES).start, 11 * CHUNK_BYTES);
    assert_int_equal(direct_io_writable(result, 3 * CHUNK_BYTES).end, 13 * CHUNK_BYTES);
    assert_int_equal(direct_io_writable(result, MIB).start, direct_io_writable(result, MIB).end);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_is_direct_until_a_search_has_found_no_rdma_library),
        cmocka_unit_test(larger_pages_allow_only_reads),
        cmocka_unit_test(a_call_that_uses_the_mapping_may_only_read),
        cmocka_unit_test(only_whole_chunks_of_a_result_are_writable)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
