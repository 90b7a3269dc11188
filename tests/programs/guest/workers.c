/* workers MIB read|write: fills an array, and has four forked workers pass over it for a while. */
#include "scenario.h"

enum { WORKERS = 4, PASSES = 4 };

/* No worker ends before all have come this far. */
static void meet(const int pipe_ends[2])
{
    close(pipe_ends[1]);
    CHECK(read(pipe_ends[0], &(char){0}, 1) == 0);
}

static void work(void *array, size_t bytes, uint64_t seed, const int meeting[2])
{
    CHECK(holds(array, bytes, 0));
    if (seed != 0)
        fill(array, bytes, seed);
    meet(meeting);
    for (int pass = 0; pass < PASSES; pass++) {
        usleep(150000); /* so that every process takes several readings */
        CHECK(holds(array, bytes, seed));
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const size_t bytes = strtoul(argv[1], NULL, 10) * MIB;
    void *array = filled(bytes, 0);
    int meeting[2];
    CHECK(pipe(meeting) == 0);
    pid_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = fork();
        if (workers[i] == 0)
            work(array, bytes, strcmp(argv[2], "write") == 0 ? i + 1 : 0, meeting);
    }
    meet(meeting);
    for (size_t i = 0; i < WORKERS; i++)
        CHECK(succeeds(workers[i]));
    CHECK(holds(array, bytes, 0));
    free(array);
    return 0;
}
