/*
 * Small jobs that share a cgroup with others, or that only the swap can serve. Each prints "answer"
 * and a sum. Usage: tenants cold|idle|grows|worker|workers|rewrites MIB
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WORDS_PER_MIB = 1 << 17, WORKERS = 4 };

static uint64_t *filled(size_t mib, uint64_t first)
{
    uint64_t *words = malloc(mib << 20);
    if (!words)
        exit(1);
    for (size_t i = 0; i < mib * WORDS_PER_MIB; i++)
        words[i] = first + i;
    return words;
}

static uint64_t sum_of(const uint64_t *words, size_t mib)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < mib * WORDS_PER_MIB; i += 61)
        sum += words[i];
    return sum;
}

static uint64_t rewrites(size_t mib)
{
    uint64_t *words = filled(mib, 0);
    for (uint64_t pass = 0; pass < 100; pass++)
        for (size_t i = 0; i < mib * WORDS_PER_MIB; i += 61)
            words[i] += pass;
    const uint64_t sum = sum_of(words, mib);
    free(words);
    return sum;
}

/* Three arrays are loaded and left, and a fourth is then rewritten. */
static uint64_t cold(size_t mib)
{
    uint64_t *arrays[] = {filled(mib, 1), filled(mib, 2), filled(mib, 3)};
    uint64_t sum = rewrites(mib);
    for (size_t i = 0; i < 3; i++) {
        sum += sum_of(arrays[i], mib);
        free(arrays[i]);
    }
    return sum;
}

/* Holds its array until its input ends. */
static uint64_t idle(size_t mib)
{
    uint64_t *words = filled(mib, 0);
    (void)fputs("begin\n", stdout);
    (void)fflush(stdout);
    while (getchar() != EOF)
        ;
    const uint64_t sum = sum_of(words, mib);
    free(words);
    return sum;
}

/* A neighbour that takes 20 MiB more each second. */
static uint64_t grows(size_t mib)
{
    char *bytes = mmap(NULL, mib << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < mib && bytes != MAP_FAILED; i++) {
        memset(bytes + (i << 20), 1, 1 << 20);
        usleep(50000);
    }
    return mib;
}

static uint64_t forked(size_t mib, int children)
{
    uint64_t *words = filled(mib, 0);
    const uint64_t sum = sum_of(words, mib);
    for (int i = 0; i < children; i++)
        if (fork() == 0)
            _exit(sum_of(words, mib) != sum);
    uint64_t agreed = 0;
    for (int status = 0; wait(&status) > 0;)
        agreed += status == 0;
    free(words);
    return agreed * sum;
}

static uint64_t worker(size_t mib)
{
    return forked(mib, 1);
}

static uint64_t workers(size_t mib)
{
    return forked(mib, WORKERS);
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        uint64_t (*run)(size_t mib);
    } tenants[] = {{"cold", cold},     {"idle", idle},       {"grows", grows},
                   {"worker", worker}, {"workers", workers}, {"rewrites", rewrites}};
    for (size_t i = 0; i < sizeof tenants / sizeof *tenants && count == 3; i++)
        if (strcmp(words[1], tenants[i].name) == 0)
            return printf("answer %u\n",
                          (unsigned)(tenants[i].run(strtoul(words[2], NULL, 10)) % 1000003)) < 0;
    return 2;
}
