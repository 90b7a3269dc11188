/*
 * A small job that does everything once: static arrays, both sizes of allocation, realloc, calls
 * with and without padding, and a fork. It prints "right", or what it was refused.
 */
#include "product.h"

#include <sys/mman.h>

#define STATIC_BYTES (13 * MIB)
#define USED_BYTES (64 * KIB)

static _Alignas(uint64_t) char statics[STATIC_BYTES];

int main(void)
{
    char *middle = fill(statics + STATIC_BYTES / 2, USED_BYTES, 1);
    char *block = fill(valloc(MIB), MIB, 2);
    CHECK(madvise(block + MIB / 2, MIB / 2, MADV_DONTNEED) != 0 ||
          is_zero(block + MIB / 2, MIB / 2));
    block = realloc(block, MEDIUM);
    CHECK(block != NULL);
    multiply_and_check(2200, 32, 1, 33000);
    void *cleared = calloc(1, 8 * MIB);
    CHECK(is_zero(cleared, MIB));
    free(cleared);

    struct product product = product_make(250, 2400, 1, 250);
    const pid_t child = fork();
    product_add(&product);
    CHECK(product_is_right(&product) && holds(middle, USED_BYTES, 1) && holds(block, MIB / 2, 2));
    if (child == 0) {
        fill(middle, USED_BYTES, 3);
        free(fill(block, MIB, 4));
        return 0;
    }
    const bool child_succeeded = succeeds(child);
    CHECK(product_is_right(&product) && holds(middle, USED_BYTES, 1) && holds(block, MIB / 2, 2));
    puts(child < 0         ? "right, with no child"
         : child_succeeded ? "right"
                           : "right, but the child failed");
    return 0;
}
