/* A static array is spilled in whole chunks, so its two ends can be swapped. */
#include "pressure.h"

#define ARRAY_BYTES (64 * MIB)
#define END_BYTES (2 * MIB)

static _Alignas(4096) char array[ARRAY_BYTES + MIB];

int main(void)
{
    char *tail = array + sizeof array - END_BYTES;
    CHECK(is_on_disk(array + ARRAY_BYTES / 2));
    fill(array, END_BYTES, 1);
    fill(tail, END_BYTES, 2);
    for (int tries = 0; swapped_bytes(array, sizeof array) == 0; tries++) {
        CHECK(tries < 40);
        press();
    }
    CHECK(madvise(array, sizeof array, MADV_DONTNEED) == 0);
    CHECK(is_zero(array, END_BYTES) && is_zero(tail, END_BYTES));
    return 0;
}
