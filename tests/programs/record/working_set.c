/*
 * working_set sweep|random BLOCK_KIB LAPS: fills 120 MiB that it never uses again, and then goes
 * over another 100 MiB. With 0 laps it goes on until it is killed.
 */
#include "tests/programs/guest/scenario.h"

enum { COLD_MIBS = 120, HOT_MIBS = 100, PAGE_WORDS = 512 };

static uint64_t **blocks_of(size_t mibs, size_t block_bytes)
{
    const size_t count = mibs * MIB / block_bytes;
    uint64_t **blocks = opaque(calloc(count, sizeof *blocks));
    for (size_t i = 0; i < count; i++)
        blocks[i] = filled(block_bytes, i);
    return blocks;
}

int main(int argc, char **argv)
{
    CHECK(argc == 4);
    const bool is_random = strcmp(argv[1], "random") == 0;
    const size_t block_bytes = strtoul(argv[2], NULL, 10) * KIB;
    const size_t block_pages = block_bytes / (4 * KIB), pages = HOT_MIBS * MIB / (4 * KIB);
    const size_t laps = strtoul(argv[3], NULL, 10);
    uint64_t **cold = blocks_of(COLD_MIBS, block_bytes), **hot = blocks_of(HOT_MIBS, block_bytes);
    uint64_t state = 1;
    for (size_t step = 0; laps == 0 || step < laps * pages; step++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        const size_t page = (is_random ? state >> 33 : step) % pages;
        const size_t block = page / block_pages, first = page % block_pages * PAGE_WORDS;
        for (size_t word = first; word < first + PAGE_WORDS; word++)
            // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): all is filled
            CHECK(hot[block][word] == pattern_word(word, block));
    }
    free(cold);
    free(hot);
    return 0;
}
