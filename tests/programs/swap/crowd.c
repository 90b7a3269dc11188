/*
 * crowd MIB LAPS [pipe|spin]: changes every page of a heap of small blocks, lap after lap.
 *
 * With 0 laps it goes on until SIGTERM. With a third argument there are two processes, which wait
 * for each other after every lap: on a pipe, or by spinning on a shared word.
 */
#include "tests/programs/guest/scenario.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { BLOCK_WORDS = 500, BLOCKS_PER_MIB = 256, RUN_BLOCKS = 32, STRIDE = 101 };

static volatile sig_atomic_t is_over;

static void end_laps(int signal)
{
    (void)signal;
    is_over = 1;
}

static void run_lap(uint64_t **blocks, size_t count, uint64_t lap)
{
    const size_t runs = count / RUN_BLOCKS;
    for (size_t i = 0; i < count; i++) {
        const size_t index = i / RUN_BLOCKS * STRIDE % runs * RUN_BLOCKS + i % RUN_BLOCKS;
        for (size_t word = 0; word < BLOCK_WORDS; word++)
            CHECK(blocks[index][word]++ == index + lap);
    }
}

struct meeting {
    int pipes[2][2];
    atomic_uint *arrivals;
    int side;
};

static void meet(const struct meeting *meeting, bool spins, unsigned lap)
{
    char token = 0;
    if (spins) {
        for (++*meeting->arrivals; *meeting->arrivals < 2 * (lap + 1);)
            ;
        return;
    }
    CHECK(write(meeting->pipes[meeting->side][1], &token, 1) == 1);
    CHECK(read(meeting->pipes[1 - meeting->side][0], &token, 1) == 1);
}

int main(int argc, char **argv)
{
    const size_t count = strtoul(argv[1], NULL, 10) * BLOCKS_PER_MIB;
    const unsigned long laps = strtoul(argv[2], NULL, 10);
    struct meeting meeting = {
        .arrivals = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    CHECK(pipe(meeting.pipes[0]) == 0 && pipe(meeting.pipes[1]) == 0);
    meeting.side = argc > 3 && fork() == 0;
    CHECK(signal(SIGTERM, end_laps) != SIG_ERR);
    uint64_t **blocks = opaque(malloc(count * sizeof *blocks));
    for (size_t i = 0; i < count; i++) {
        blocks[i] = opaque(malloc(BLOCK_WORDS * sizeof **blocks));
        for (size_t word = 0; word < BLOCK_WORDS; word++)
            blocks[i][word] = i;
    }
    for (unsigned lap = 0; !is_over && (laps == 0 || lap < laps); lap++) {
        run_lap(blocks, count, lap);
        if (argc > 3)
            meet(&meeting, strcmp(argv[3], "spin") == 0, lap);
    }
    int status = 0;
    CHECK(argc == 3 || meeting.side == 1 || (wait(&status) > 0 && status == 0));
    free(blocks);
    return 0;
}
