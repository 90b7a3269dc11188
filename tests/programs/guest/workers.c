/* workers MIB read|write: fills an array, and has four forked workers pass over it for a while. */
#include "scenario.h"

enum { WORKERS = 4, PASSES = 8 };

static void work(void *array, size_t bytes, bool writes, uint64_t seed)
{
    CHECK(holds(array, bytes, 0));
    if (writes)
        fill(array, bytes, seed);
    for (int pass = 0; pass < (writes ? 1 : PASSES); pass++) {
        usleep(80000); /* so that every process takes several readings */
        CHECK(holds(array, bytes, writes ? seed : 0));
    }
    _exit(0);
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    const size_t bytes = strtoul(argv[1], NULL, 10) * MIB;
    void *array = filled(bytes, 0);
    pid_t workers[WORKERS];
    for (size_t i = 0; i < WORKERS; i++) {
        workers[i] = fork();
        if (workers[i] == 0)
            work(array, bytes, strcmp(argv[2], "write") == 0, i + 1);
    }
    for (size_t i = 0; i < WORKERS; i++)
        CHECK(succeeds(workers[i]));
    CHECK(holds(array, bytes, 0));
    free(array);
    return 0;
}
