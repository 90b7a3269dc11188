/* workers MIB read|write: fills an array, and has four forked workers pass over it for a while. */
#include "scenario.h"

enum { WORKERS = 4, PASSES = 4, MOST_PASSES = 100 };

/* No worker ends before all have come this far. */
static void meet(const int pipe_ends[2])
{
    close(pipe_ends[1]);
    CHECK(read(pipe_ends[0], &(char){0}, 1) == 0);
}

static size_t anonymous_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    char *rest = strchr(line, ' ');
    const size_t resident_pages = strtoul(rest, &rest, 10);
    return (resident_pages - strtoul(rest, NULL, 10)) * (size_t)getpagesize();
}

/* A worker that has written goes on until some of that has left memory, which may take a while. */
static void work(void *array, size_t bytes, uint64_t seed, const int meeting[2])
{
    CHECK(holds(array, bytes, 0));
    if (seed != 0)
        fill(array, bytes, seed);
    meet(meeting);
    for (int pass = 0;
         pass < PASSES || (seed != 0 && pass < MOST_PASSES && anonymous_bytes() >= bytes); pass++) {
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
