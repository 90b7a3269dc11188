/*
 * small_calls malloc | dgemm | threads | start
 *
 * Prints lines "cost NAME NANOSECONDS". Each is the best of many short batches, since whatever else
 * the machine does can only add time.
 */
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

enum { BATCHES = 300, LARGEST_ORDER = 32, MANY_THREADS = 16 };

void dgemm_(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);

typedef void batch_function(int size, int calls);

static void allocate(int bytes, int calls)
{
    for (int call = 0; call < calls; call++) {
        // cppcheck-suppress unusedAllocatedMemory
        void *volatile block = malloc((size_t)bytes);
        free(block);
    }
}

static void multiply(int order, int calls)
{
    static const double one = 1, zero = 0;
    _Alignas(4096) double matrices[3][LARGEST_ORDER * LARGEST_ORDER] = {{0}};
    for (int call = 0; call < calls; call++)
        dgemm_("N", "N", &order, &order, &order, &one, matrices[0], &order, matrices[1], &order,
               &zero, matrices[2], &order);
}

static void start_process(int unused, int calls)
{
    (void)unused;
    char *const command[] = {"/bin/true", NULL};
    for (int call = 0; call < calls; call++) {
        pid_t pid = 0;
        int status = 0;
        if (posix_spawn(&pid, command[0], NULL, NULL, command, environ) != 0 ||
            waitpid(pid, &status, 0) != pid || status != 0)
            errx(1, "%s failed", command[0]);
    }
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static double best_ns(batch_function *batch, int size, int calls)
{
    double best = INFINITY;
    for (int round = 0; round < BATCHES; round++) {
        const double start_ns = now_ns();
        batch(size, calls);
        best = fmin(best, (now_ns() - start_ns) / calls);
    }
    return best;
}

/* The mean on the thread's own clock: the best batch would be one that met no other thread. */
static void *time_one_thread(void *mean_ns)
{
    enum { CALLS = 2000000 };
    struct timespec spent;
    multiply(4, CALLS);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
    *(double *)mean_ns = (1e9 * (double)spent.tv_sec + (double)spent.tv_nsec) / CALLS;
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

int main(int argc, char **argv)
{
    const char *work = argc == 2 ? argv[1] : "";
    if (strcmp(work, "malloc") == 0) {
        printf("cost malloc %f\n", best_ns(allocate, 64, 100000));
    } else if (strcmp(work, "dgemm") == 0) {
        for (int order = 4; order <= LARGEST_ORDER; order *= 2)
            printf("cost dgemm-%d %f\n", order, best_ns(multiply, order, 1024));
    } else if (strcmp(work, "threads") == 0) {
        printf("cost one-thread %f\n", mean_on_threads_ns(1));
        printf("cost many-threads %f\n", mean_on_threads_ns(MANY_THREADS));
    } else if (strcmp(work, "start") == 0) {
        printf("cost start %f\n", best_ns(start_process, 0, 3));
    } else {
        errx(2, "usage: small_calls malloc | dgemm | threads | start");
    }
    return 0;
}
