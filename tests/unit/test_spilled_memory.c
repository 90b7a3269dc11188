/* Real spilled memory, through the internal interfaces: transfers, and many threads at once. */
#include "shim/alloc/alloc.h"
#include "shim/pager/pager.h"
#include "shim/transfer/transfer.h"
#include "tests/unit/seeded.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/wait.h>

#define ARENA_BYTES (10 * MIB)

enum { THREADS = 4, ROUNDS_OF_A_THREAD = 12 };

/* The reserve takes the whole limit, so that everything spills. */
static void start_with(const char *page_cache)
{
    setenv("SPILLWAY_LIMIT", "1G", 1);
    setenv("SPILLWAY_GUARD", "1G", 1);
    setenv("SPILLWAY_THRESHOLD", "64K", 1);
    setenv("SPILLWAY_PAGE_CACHE", page_cache, 1);
    settings_load_for("unit");
}

static char *spilled(size_t bytes, bool zeroed)
{
    const struct reentry_guard guard = reentry_guard_begin();
    char *start = allocate_large((struct request){.bytes = bytes, .zeroed = zeroed});
    reentry_guard_end(guard);
    return start;
}

static void scribble(char *start, uint64_t bytes, uint64_t *seed)
{
    for (uint64_t at = 0; at + sizeof(uint64_t) <= bytes; at += sizeof(uint64_t))
        memcpy(start + at, &(uint64_t){seeded_next(seed)}, sizeof(uint64_t));
}

/* Strips from a word to megabytes, with no gaps, thin ones or wide ones, whole or cut. */
static struct transfer any_transfer(uint64_t *seed, char *arena, uint64_t bytes, char *local)
{
    struct transfer transfer = {.direction = (enum transfer_direction)seeded_below(seed, 2)};
    const uint64_t offset = 4 * (seeded_size(seed, 20) % (bytes / 16));
    const uint64_t room_bytes = bytes - offset;
    const uint64_t gaps[] = {0, 4 * seeded_size(seed, 8), 4 * (2000 + seeded_size(seed, 15))};
    transfer.strip_bytes = min_u64(4 + 4 * seeded_size(seed, 21), room_bytes);
    transfer.spilled_stride_bytes = transfer.strip_bytes + gaps[seeded_below(seed, 3)];
    transfer.local_stride_bytes = transfer.strip_bytes;
    const uint64_t most = (room_bytes - transfer.strip_bytes) / transfer.spilled_stride_bytes + 1;
    transfer.strips = min_u64(seeded_below(seed, 2) ? most : 1 + seeded_below(seed, most), 1500);
    transfer.spilled = arena + offset;
    transfer.local = local + offset % page_bytes();
    if (seeded_below(seed, 3) == 0) {
        transfer.extent = seeded_below(seed, 2) ? STRIPS_FROM_EDGE : STRIPS_TO_EDGE;
        transfer.edge_step_bytes = 4 << seeded_below(seed, 3);
        transfer.edge_bytes = 4 * ((int64_t)seeded_below(seed, transfer.strip_bytes / 4 + 40) - 20);
    }
    if (transfer.spilled_stride_bytes - transfer.strip_bytes >= 8 * KIB && transfer.strips > 1 &&
        seeded_below(seed, 3) > 0) {
        transfer.padding = seeded_below(seed, 2) ? PADDING_TO_READ : PADDING_TO_WRITE;
        transfer.local_stride_bytes = padded_stride_bytes(
            transfer.strip_bytes, transfer.spilled_stride_bytes, transfer.padding);
    }
    if (seeded_below(seed, 4) > 0) {
        transfer.owned = arena;
        transfer.owned_bytes = bytes;
    }
    return transfer;
}

/* What the transfer should do, done to copies of its two sides. True if it had no gaps. */
static bool imitate(const struct transfer *transfer, char *spilled_copy, char *local_copy)
{
    const int64_t bytes = (int64_t)transfer->strip_bytes;
    bool unbroken = transfer->strips == 1 || transfer->spilled_stride_bytes == (uint64_t)bytes;
    for (uint64_t i = 0; i < transfer->strips; i++) {
        int64_t edge = transfer->edge_bytes + (int64_t)i * transfer->edge_step_bytes;
        edge = edge < 0 ? 0 : edge > bytes ? bytes : edge;
        const int64_t start = transfer->extent == STRIPS_FROM_EDGE ? edge : 0;
        const int64_t end = transfer->extent == STRIPS_TO_EDGE ? edge : bytes;
        char *far = spilled_copy + i * transfer->spilled_stride_bytes + start;
        char *near = local_copy + i * transfer->local_stride_bytes + start;
        const bool loads = transfer->direction == TRANSFER_LOAD;
        memcpy(loads ? near : far, loads ? far : near, (size_t)(end - start));
        unbroken = unbroken && end - start == bytes;
    }
    return unbroken;
}

/* A spilled allocation, a workspace, and what each should hold. */
struct bench {
    uint64_t seed;
    uint64_t bytes;
    char *arena, *local;
    char *expected_arena, *expected_local;
};

static uint64_t local_bytes(const struct bench *bench)
{
    return bench->bytes + 4 * page_bytes();
}

static struct bench bench_open(uint64_t seed, uint64_t bytes)
{
    struct bench bench = {.seed = seed, .bytes = bytes, .arena = spilled(bytes, true)};
    bench.local = pages_map(local_bytes(&bench));
    bench.expected_arena = pages_map(bytes);
    bench.expected_local = pages_map(local_bytes(&bench));
    scribble(bench.local, local_bytes(&bench), &bench.seed);
    memcpy(bench.expected_local, bench.local, local_bytes(&bench));
    return bench;
}

static void bench_close(const struct bench *bench)
{
    release_if_large(bench->arena);
    pages_unmap(bench->local, local_bytes(bench));
    pages_unmap(bench->expected_arena, bench->bytes);
    pages_unmap(bench->expected_local, local_bytes(bench));
}

/* Whatever a transfer left in the rest of each strip's units is right. */
static void accept_padding(const struct bench *bench, const struct transfer *transfer)
{
    for (uint64_t i = 0; transfer->padding && i < transfer->strips; i++) {
        const uint64_t start =
            (uint64_t)(transfer->local - bench->local) + i * transfer->local_stride_bytes;
        const uint64_t end = start + transfer->strip_bytes;
        const uint64_t before = round_down(start, transfer->padding);
        memcpy(bench->expected_local + before, bench->local + before, start - before);
        memcpy(bench->expected_local + end, bench->local + end,
               round_up(end, transfer->padding) - end);
    }
}

/* The program writes through the mapping, and then a transfer runs. False if a byte is wrong. */
static bool try_a_transfer(struct bench *bench, struct mover *mover)
{
    const uint64_t at = seeded_below(&bench->seed, bench->bytes);
    const uint64_t dirty_bytes = min_u64(seeded_size(&bench->seed, 22), bench->bytes - at);
    scribble(bench->expected_arena + at, dirty_bytes, &bench->seed);
    memcpy(bench->arena + at, bench->expected_arena + at, dirty_bytes);

    const struct transfer transfer =
        any_transfer(&bench->seed, bench->arena, bench->bytes, bench->local);
    const uint64_t lead = (uint64_t)(transfer.local - bench->local);
    const uint64_t end = lead + transfer.strips * transfer.local_stride_bytes;
    scribble(bench->local, end, &bench->seed);
    memcpy(bench->expected_local, bench->local, end);
    const bool unbroken =
        imitate(&transfer, bench->expected_arena + (transfer.spilled - bench->arena),
                bench->expected_local + lead);
    mover_wait(mover, mover_submit(mover, &transfer));
    accept_padding(bench, &transfer);
    if (unbroken && transfer.direction == TRANSFER_LOAD) { /* it may fill its pages */
        memcpy(bench->expected_local, bench->local, lead);
        memcpy(bench->expected_local + end, bench->local + end, round_up(end, page_bytes()) - end);
    }
    return memcmp(bench->local, bench->expected_local, local_bytes(bench)) == 0 &&
           memcmp(bench->arena, bench->expected_arena, bench->bytes) == 0;
}

static void transfers_act_as_memcpy_does(void **state)
{
    (void)state;
    struct bench bench = bench_open(1, ARENA_BYTES);
    struct mover *mover = mover_create();
    assert_true(is_spilled(bench.arena, 1));
    assert_int_equal(budget_window().keeps_page_cache, settings()->page_cache == PAGE_CACHE_AUTO);
    for (int round = 0; round < 160; round++) {
        if (!try_a_transfer(&bench, mover))
            fail_msg("round %d", round);
    }
    mover_destroy(mover);
    bench_close(&bench);
}

static bool survives_growth(struct bench *bench)
{
    const struct reentry_guard guard = reentry_guard_begin();
    bench->arena =
        reallocate_large(bench->arena, bench->bytes + seeded_below(&bench->seed, 4 * MIB));
    const struct pin_range pinned = {.start = bench->arena, .bytes = bench->bytes};
    pin_all(&pinned, 1);
    const bool kept = memcmp(bench->arena, bench->expected_arena, bench->bytes) == 0;
    unpin_all(&pinned, 1);
    governor_make_room();
    reentry_guard_end(guard);
    return kept;
}

/* Small arenas share chunks with other threads' ones. Returns how many checks failed. */
static void *work(void *number)
{
    uint64_t seed = (uintptr_t)number;
    uintptr_t wrong = 0;
    for (int round = 0; round < ROUNDS_OF_A_THREAD; round++) {
        const uint64_t bytes = round % 6 == 0 ? 8 * MIB : 64 * KIB * (1 + seeded_below(&seed, 40));
        struct bench bench = bench_open(seeded_next(&seed), bytes);
        struct mover *mover = mover_create();
        for (int i = 0; i < 3; i++)
            wrong += !try_a_transfer(&bench, mover);
        mover_destroy(mover);
        wrong += !survives_growth(&bench);
        bench_close(&bench);
    }
    return (void *)wrong;
}

static void threads_share_the_pools_and_the_governor(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *wrong = NULL;
        pthread_join(threads[i], &wrong);
        assert_null(wrong);
    }
}

/* The options are read once in a process, so each mode has its own. */
static bool passes_with(const char *page_cache)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(transfers_act_as_memcpy_does),
                                       cmocka_unit_test(threads_share_the_pools_and_the_governor)};
    const pid_t child = fork();
    if (child == 0) {
        start_with(page_cache);
        exit(cmocka_run_group_tests_name(page_cache, tests, NULL, NULL));
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

int main(void)
{
    return !(passes_with("drop") && passes_with("auto"));
}
