/*
 * soak SEED ROUNDS
 *
 * Threads allocate, resize, free, fork and multiply at once. The model of a block is its size and
 * the seed of its pattern, and blocks pass from thread to thread through shared slots.
 */
#include "product.h"

#include <pthread.h>

enum { THREADS = 6, SLOTS = 12 };

static struct slot {
    pthread_mutex_t lock;
    void *start;
    size_t bytes;
    uint64_t seed;
} slots[SLOTS];

static long rounds;

static size_t below(unsigned *random, size_t bound)
{
    return (size_t)rand_r(random) % bound;
}

static size_t any_size(unsigned *random)
{
    const size_t ranges[] = {256 * KIB, 256 * KIB, 2 * MIB, 2 * MIB, 11 * MIB};
    return 8 * (1 + below(random, ranges[below(random, 5)] / 8));
}

static bool slot_is_right(const struct slot *slot)
{
    return holds(slot->start, slot->bytes, slot->seed);
}

static void replace(struct slot *slot, unsigned *random)
{
    const size_t bytes = any_size(random);
    const size_t way = below(random, 4);
    if (way < 2) {
        slot->start = realloc(slot->start, bytes);
        CHECK(slot->start &&
              holds(slot->start, bytes < slot->bytes ? bytes : slot->bytes, slot->seed));
    } else {
        free(slot->start);
        slot->start = way == 2 ? calloc(1, bytes) : aligned_alloc(64 * KIB, bytes);
        CHECK(way != 2 || is_zero(slot->start, bytes));
    }
    slot->bytes = bytes;
    slot->seed = below(random, RAND_MAX);
    fill(slot->start, bytes, slot->seed);
}

static void multiply(unsigned *random)
{
    const int m = 100 + (int)below(random, 900);
    const int padding = below(random, 2) ? 0 : (int)below(random, 900);
    multiply_and_check(m, 100 + (int)below(random, 700), 1 + (int)below(random, 3), m + padding);
}

/* The child can rely only on the slot that this thread holds. */
static void fork_with(struct slot *slot, unsigned *random)
{
    const pid_t child = fork();
    if (child == 0) {
        CHECK(slot_is_right(slot));
        fill(slot->start, slot->bytes, ++slot->seed);
        replace(slot, random);
        multiply(random);
        _exit(0);
    }
    CHECK(succeeds(child) && slot_is_right(slot));
}

static void *work(void *seed)
{
    unsigned random = (unsigned)(uintptr_t)seed;
    for (long round = 0; round < rounds; round++) {
        struct slot *slot = &slots[below(&random, SLOTS)];
        const size_t choice = below(&random, 20);
        pthread_mutex_lock(&slot->lock);
        CHECK(slot_is_right(slot));
        if (choice == 0)
            fork_with(slot, &random);
        else if (choice < 6)
            multiply(&random);
        else
            replace(slot, &random);
        pthread_mutex_unlock(&slot->lock);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const uintptr_t seed = strtoul(argv[1], NULL, 10);
    rounds = strtol(argv[2], NULL, 10);
    for (struct slot *slot = slots; slot < slots + SLOTS; slot++)
        *slot = (struct slot){PTHREAD_MUTEX_INITIALIZER, filled(8, 0), 8, 0};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, work, (void *)(seed * THREADS + i)) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (const struct slot *slot = slots; slot < slots + SLOTS; slot++)
        CHECK(slot_is_right(slot));
    return 0;
}
