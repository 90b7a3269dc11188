/*
 * patterns PATTERN COUNT SIZE [COLD_MIB]
 *
 * Ways of using memory that need little of it at a time. The pattern runs COUNT times, and then ten
 * times as often. For each, it prints "timed OPERATIONS LARGE_ALLOCATIONS SECONDS". Before that,
 * COLD_MIB of other data are written once and kept.
 *
 *   untouched    COUNT arrays of SIZE MiB, each with one page touched, and then all freed
 *   temporaries  an array of SIZE MiB that is allocated, filled and freed; with 0, of 1 to 64 MiB
 *   scratch      the same, but only its first page is used
 *   realloc      a block of 2 MiB that grows by SIZE bytes at a time
 *   corner       products of order 200, in arrays that are dimensioned SIZE by SIZE
 *   bytes        SIZE MiB, copied with getc() and putc()
 *   threads      SIZE threads, each with temporaries of 1 or 2 MiB and small products in them
 */
#include <cblas.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MIB ((size_t)1 << 20)

enum { CORNER_ORDER = 200, SMALL_ORDER = 48, MOST_THREADS = 256, LARGEST_TEMPORARY_MIB = 64 };

static atomic_size_t allocations;
static atomic_size_t answer;

static void *allocate(size_t bytes)
{
    void *volatile block = malloc(bytes); /* so that the compiler can't leave it out */
    if (!block)
        err(1, "%zu bytes", bytes);
    allocations += bytes >= MIB;
    return block;
}

static void use_and_free(unsigned char *block, size_t bytes, size_t round)
{
    memset(block, (int)(round % 251), bytes);
    __asm__ volatile("" : : "r"(block) : "memory");
    answer += block[bytes - 1];
    free(block);
}

static void untouched(size_t count, size_t mib)
{
    unsigned char **arrays = allocate(count * sizeof *arrays);
    for (size_t i = 0; i < count; i++) {
        arrays[i] = allocate(mib * MIB);
        arrays[i][0] = 1;
    }
    for (size_t i = 0; i < count; i++)
        use_and_free(arrays[i], 1, i);
    free(arrays);
}

static void temporaries(size_t count, size_t mib)
{
    for (size_t i = 0; i < count; i++) {
        const size_t bytes = (mib ? mib : 1 + i * 37 % LARGEST_TEMPORARY_MIB) * MIB;
        use_and_free(allocate(bytes), bytes, i);
    }
}

static void scratch(size_t count, size_t mib)
{
    for (size_t i = 0; i < count; i++)
        use_and_free(allocate(mib * MIB), 4096, i);
}

static void grow(size_t count, size_t step_bytes)
{
    size_t bytes = 2 * MIB;
    unsigned char *block = allocate(bytes);
    for (size_t i = 0; i < count; i++, bytes += step_bytes) {
        unsigned char *grown = realloc(block, bytes + step_bytes);
        if (!grown)
            err(1, "%zu bytes", bytes);
        block = grown;
        memset(block + bytes, (int)(i % 251), step_bytes);
    }
    for (size_t at = 2 * MIB; at < bytes; at += 4096)
        answer += block[at];
    free(block);
}

static void multiply(int order, double *a, double *b, double *c, size_t leading, size_t count)
{
    for (size_t j = 0; j < (size_t)order; j++) {
        for (size_t i = 0; i < (size_t)order; i++) {
            a[i + j * leading] = (double)(i % 3);
            b[i + j * leading] = (double)(j % 5);
        }
    }
    for (size_t call = 0; call < count; call++) {
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, order, order, order, 1, a,
                    (int)leading, b, (int)leading, 0, c, (int)leading);
        answer += (size_t)c[(leading + 1) * (call % (size_t)order)];
        a[(leading + 1) * (call % (size_t)order)] += 1;
    }
}

static void corner(size_t count, size_t leading)
{
    double *arrays[3];
    for (size_t i = 0; i < 3; i++)
        arrays[i] = allocate(leading * leading * sizeof(double));
    multiply(CORNER_ORDER, arrays[0], arrays[1], arrays[2], leading, count);
    for (size_t i = 0; i < 3; i++)
        free(arrays[i]);
}

static void *work_on_a_thread(void *count)
{
    const size_t elements = (size_t)SMALL_ORDER * SMALL_ORDER;
    for (size_t i = 0; i < *(const size_t *)count; i++) {
        const size_t bytes = (1 + i % 2) * MIB;
        double *block = allocate(bytes);
        multiply(SMALL_ORDER, block, block + elements, block + 2 * elements, SMALL_ORDER, 1);
        use_and_free((unsigned char *)block, bytes, i);
    }
    return NULL;
}

static void threads(size_t count, size_t thread_count)
{
    pthread_t ids[MOST_THREADS];
    if (thread_count == 0 || thread_count > MOST_THREADS)
        errx(2, "it takes 1 to %d threads", MOST_THREADS);
    size_t each = count / thread_count;
    for (size_t i = 0; i < thread_count; i++)
        if (pthread_create(&ids[i], NULL, work_on_a_thread, &each) != 0)
            errx(1, "no thread");
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(ids[i], NULL);
}

static double now_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void copy_bytes(size_t count, size_t mib)
{
    FILE *from = fopen("/dev/zero", "r"), *to = fopen("/dev/null", "w");
    if (!from || !to)
        err(1, "fopen");
    for (size_t i = 0; i < count * mib * MIB; i++)
        putc(getc(from), to);
    answer += count;
    fclose(from);
    fclose(to);
}

typedef void pattern(size_t count, size_t size);

static pattern *pattern_named(const char *name)
{
    static const struct {
        const char *name;
        pattern *run;
    } patterns[] = {{"untouched", untouched}, {"temporaries", temporaries}, {"scratch", scratch},
                    {"realloc", grow},        {"corner", corner},           {"threads", threads},
                    {"bytes", copy_bytes}};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (strcmp(name, patterns[i].name) == 0)
            return patterns[i].run;
    errx(2, "there is no pattern '%s'", name);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: patterns PATTERN COUNT SIZE [COLD_MIB]");
    pattern *run = pattern_named(argv[1]);
    const size_t count = strtoull(argv[2], NULL, 10);
    static void *volatile cold;
    for (size_t mib = argc > 4 ? strtoull(argv[4], NULL, 10) : 0; mib >= 2; mib -= 2)
        cold = memset(allocate(2 * MIB), 1, 2 * MIB);
    (void)cold;
    for (size_t times = 1; times <= 10; times *= 10) {
        allocations = 0;
        const double start_seconds = now_seconds();
        run(times * count, strtoull(argv[3], NULL, 10));
        printf("timed %zu %zu %.9f\n", times * count, (size_t)allocations,
               now_seconds() - start_seconds);
    }
    printf("answer %zu\n", (size_t)answer);
    return 0;
}
