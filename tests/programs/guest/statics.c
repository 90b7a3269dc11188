/* A static array that is written before Spillway starts, and then forked. */
#include "scenario.h"

#define ARRAY_BYTES (40 * MIB)
#define MARK_BYTES (12 * KIB)

static _Alignas(uint64_t) char array[ARRAY_BYTES];
static const size_t marks[] = {0, 2 * MIB - 8, 21 * MIB + 64, ARRAY_BYTES - MARK_BYTES};

static void mark(void)
{
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++)
        fill(array + marks[i], MARK_BYTES, i);
}

/* This runs before every library's constructor. */
__attribute__((section(".preinit_array"), used)) static void (*const first)(void) = mark;

int main(void)
{
    CHECK(is_placed_as_expected(array + ARRAY_BYTES / 2));
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        CHECK(holds(array + marks[i], MARK_BYTES, i));
        memset(array + marks[i], 0, MARK_BYTES);
    }
    CHECK(is_zero(array, ARRAY_BYTES));
    fill(array, ARRAY_BYTES, 5);
    const pid_t child = fork();
    CHECK(holds(array, ARRAY_BYTES, 5));
    if (child == 0)
        CHECK(holds(fill(array, ARRAY_BYTES, 6), ARRAY_BYTES, 6));
    else
        CHECK(succeeds(child) && holds(array, ARRAY_BYTES, 5));
    return 0;
}
