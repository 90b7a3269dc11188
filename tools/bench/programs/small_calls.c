/*
 * small_calls malloc | dgemm | threads | start
 *
 * Prints lines "cost NAME NANOSECONDS". A call's cost is what its usual symbol takes beyond the
 * library's own, which no preload replaces. The two take turns in short batches, because the
 * processor's speed drifts by more than the difference.
 */
#include <dlfcn.h>
#include <err.h>
#include <math.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 1001, STARTS = 900, LARGEST_ORDER = 32, MANY_THREADS = 16 };

typedef void dgemm_function(const char *trans_a, const char *trans_b, const int *m, const int *n,
                            const int *k, const double *alpha, const double *a, const int *lda,
                            const double *b, const int *ldb, const double *beta, double *c,
                            const int *ldc);
dgemm_function dgemm_;

struct functions {
    void *(*allocate)(size_t bytes);
    void (*release)(void *block);
    dgemm_function *dgemm;
};

static struct functions usual, own;

typedef void batch_function(const struct functions *with, int size, int calls);

static void allocate(const struct functions *with, int bytes, int calls)
{
    for (int call = 0; call < calls; call++)
        with->release(with->allocate((size_t)bytes));
}

static void multiply(const struct functions *with, int order, int calls)
{
    static const double one = 1, zero = 0;
    static _Thread_local _Alignas(4096) double matrices[3][LARGEST_ORDER * LARGEST_ORDER];
    for (int call = 0; call < calls; call++)
        with->dgemm("N", "N", &order, &order, &order, &one, matrices[0], &order, matrices[1],
                    &order, &zero, matrices[2], &order);
}

static double ns_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static double call_ns(batch_function *batch, const struct functions *with, int size, int calls)
{
    const double start_ns = ns_on(CLOCK_THREAD_CPUTIME_ID);
    batch(with, size, calls);
    return (ns_on(CLOCK_THREAD_CPUTIME_ID) - start_ns) / calls;
}

static int ascending(const void *left, const void *right)
{
    const double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

static double median_extra_ns(batch_function *batch, int size, int calls)
{
    double extra_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        const double own_ns = call_ns(batch, &own, size, calls);
        extra_ns[round] = call_ns(batch, &usual, size, calls) - own_ns;
    }
    qsort(extra_ns, ROUNDS, sizeof *extra_ns, ascending);
    return extra_ns[ROUNDS / 2];
}

static void *time_one_thread(void *extra_ns)
{
    *(double *)extra_ns = median_extra_ns(multiply, 4, 1024);
    return NULL;
}

static double mean_on_threads_ns(int count)
{
    pthread_t threads[MANY_THREADS];
    double costs_ns[MANY_THREADS], total_ns = 0;
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, time_one_thread, &costs_ns[i]) != 0)
            errx(1, "no thread");
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        total_ns += costs_ns[i];
    }
    return total_ns / count;
}

/* The best of many, since whatever else the machine does can only add time. */
static double process_ns(void)
{
    char *const command[] = {"/bin/true", NULL};
    double best_ns = INFINITY;
    for (int round = 0; round < STARTS; round++) {
        const double start_ns = ns_on(CLOCK_MONOTONIC);
        pid_t pid = 0;
        int status = 0;
        if (posix_spawn(&pid, command[0], NULL, NULL, command, environ) != 0 ||
            waitpid(pid, &status, 0) != pid || status != 0)
            errx(1, "%s failed", command[0]);
        best_ns = fmin(best_ns, ns_on(CLOCK_MONOTONIC) - start_ns);
    }
    return best_ns;
}

static void *symbol_of(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW);
    void *symbol = handle ? dlsym(handle, name) : NULL;
    if (!symbol)
        errx(1, "%s", dlerror());
    return symbol;
}

int main(int argc, char **argv)
{
    usual = (struct functions){malloc, free, dgemm_};
    own = (struct functions){symbol_of("libc.so.6", "malloc"), symbol_of("libc.so.6", "free"),
                             symbol_of("libblas.so.3", "dgemm_")};
    const char *work = argc == 2 ? argv[1] : "";
    if (strcmp(work, "malloc") == 0) {
        printf("cost malloc %f\n", median_extra_ns(allocate, 64, 30000));
    } else if (strcmp(work, "dgemm") == 0) {
        for (int order = 4; order <= LARGEST_ORDER; order *= 2)
            printf("cost dgemm-%d %f\n", order, median_extra_ns(multiply, order, 256));
    } else if (strcmp(work, "threads") == 0) {
        printf("cost one-thread %f\n", mean_on_threads_ns(1));
        printf("cost many-threads %f\n", mean_on_threads_ns(MANY_THREADS));
    } else if (strcmp(work, "start") == 0) {
        printf("cost start %f\n", process_ns());
    } else {
        errx(2, "usage: small_calls malloc | dgemm | threads | start");
    }
    return 0;
}
