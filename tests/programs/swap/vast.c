/* Blocks that are many times the limit. */
#include "tests/programs/guest/scenario.h"

#include <pthread.h>
#include <stdatomic.h>

/* As GNU sort does: text from the start of its buffer, and an index of lines from the end. */
static void touches_both_ends(void)
{
    const size_t bytes = 3072 * MIB, part_bytes = 48 * MIB;
    for (int turn = 0; turn < 10; turn++) { /* more than can be on trial at once */
        char *block = opaque(malloc(bytes));
        CHECK(block != NULL && !is_on_disk(block + bytes / 2));
        free(block);
    }
    char *block = opaque(malloc(bytes));
    fill(block, part_bytes, 1);
    fill(block + bytes - part_bytes, part_bytes, 2);
    usleep(200000);
    CHECK(holds(block, part_bytes, 1) && holds(block + bytes - part_bytes, part_bytes, 2));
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

static void fills_it(void)
{
    enum { MIBS = 1100, FILLED_MIBS = 400 };
    char *block = opaque(calloc(MIBS, MIB));
    uintptr_t *counter = (uintptr_t *)(block + (MIBS - 1) * MIB);
    pthread_t thread;
    CHECK(block != NULL && pthread_create(&thread, NULL, count_up, counter) == 0);
    for (size_t i = 0; i < FILLED_MIBS; i++)
        fill(block + i * MIB, MIB, i);
    for (int tries = 0; !is_on_disk(counter); tries++) {
        CHECK(tries < 1000);
        usleep(10000);
    }
    is_over = true;
    void *turns = NULL;
    CHECK(pthread_join(thread, &turns) == 0 && *counter == (uintptr_t)turns);
    for (size_t i = 0; i < FILLED_MIBS; i++)
        CHECK(holds(block + i * MIB, MIB, i));
    CHECK(is_zero(block + FILLED_MIBS * MIB, 8 * MIB));
    free(block);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(touches_both_ends), SCENARIO(fills_it), {0}};
    return run_scenario(scenarios, argc, argv);
}
