/* Blocks that are many times the limit. */
#include "tests/programs/swap/paced.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* As GNU sort does: text from the start of its buffer, and an index of lines from the end. */
static void touches_both_ends(void)
{
    const size_t bytes = 3072 * MIB, part_mibs = 48;
    for (int turn = 0; turn < 10; turn++) { /* more than can be on trial at once */
        char *block = opaque(malloc(bytes));
        CHECK(block != NULL && !is_on_disk(block + bytes / 2));
        free(block);
    }
    char *block = opaque(malloc(bytes));
    char *tail = block + bytes - part_mibs * MIB;
    fill_slowly(block, part_mibs);
    fill_slowly(tail, part_mibs);
    CHECK(is_intact(block, part_mibs) && is_intact(tail, part_mibs));
    CHECK(!is_on_disk(block + bytes / 2));
    free(block);
}

static atomic_bool is_over;

/* Returns how many times it has added one. */
static void *count_up(void *counter)
{
    uintptr_t turns = 0;
    for (; !is_over; turns++)
        ++*(volatile uintptr_t *)counter;
    return (void *)turns;
}

static void await_pool(const void *address)
{
    for (int tries = 0; !is_on_disk(address); tries++) {
        CHECK(tries < 1000);
        usleep(10000);
    }
}

static void fills_it(void)
{
    enum { MIBS = 1100, FILLED_MIBS = 400 };
    char *block = opaque(calloc(MIBS, MIB));
    uintptr_t *counter = (uintptr_t *)(block + (MIBS - 1) * MIB);
    pthread_t thread;
    CHECK(block != NULL && pthread_create(&thread, NULL, count_up, counter) == 0);
    fill_slowly(block, FILLED_MIBS);
    await_pool(counter);
    is_over = true;
    void *turns = NULL;
    CHECK(pthread_join(thread, &turns) == 0 && *counter == (uintptr_t)turns);
    CHECK(is_intact(block, FILLED_MIBS));
    CHECK(is_zero(block + FILLED_MIBS * MIB, 8 * MIB));
    free(block);
}

/* Too little of any unit is resident for it to be swapped, so only a pool can keep the limit. */
static void touches_it_thinly(void)
{
    const size_t bytes = 2100 * MIB, step_bytes = 256 * KIB;
    char *block = opaque(malloc(bytes));
    for (size_t at = 0; at < bytes; at += step_bytes)
        block[at] = 1;
    await_pool(block + MIB);
}

static int file_of_zeroes(size_t bytes)
{
    const int fd = fileno(tmpfile());
    CHECK(ftruncate(fd, (off_t)bytes) == 0);
    return fd;
}

static void reads_into_it(void)
{
    const size_t bytes = 200 * MIB;
    char *block = opaque(malloc(1100 * MIB));
    CHECK(!is_on_disk(block + MIB) && read(file_of_zeroes(bytes), block, bytes) == (ssize_t)bytes);
    CHECK(is_on_disk(block + MIB));
}

static void reads_a_stream_into_it(void)
{
    const size_t bytes = 200 * MIB + 7;
    char *block = opaque(malloc(3072 * MIB));
    FILE *stream = fdopen(file_of_zeroes(bytes), "r");
    block[bytes] = 1;
    CHECK(fread_unlocked(block, 10, bytes, stream) == bytes / 10 && feof(stream));
    CHECK(is_zero(block, bytes) && block[bytes] == 1 && !is_on_disk(block + MIB));
}

/* A conversion could fall between a wrapper's question and its call, so none follows a discard. */
static void discards_part_of_it(void)
{
    char *block = opaque(malloc(1100 * MIB));
    CHECK(madvise(block + MIB - (uintptr_t)block % MIB, MIB, MADV_DONTNEED) == 0);
    fill(block, 200 * MIB, 1);
    usleep(200000);
    CHECK(holds(block, 200 * MIB, 1) && !is_on_disk(block + 500 * MIB));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(touches_both_ends),
                                                SCENARIO(fills_it),
                                                SCENARIO(touches_it_thinly),
                                                SCENARIO(reads_into_it),
                                                SCENARIO(reads_a_stream_into_it),
                                                SCENARIO(discards_part_of_it),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
