/* traced WAY: uses memory in a way whose trace is known. It fails if any data is wrong. */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define UNIT ((size_t)64 << 10)
#define MIB ((size_t)1 << 20)

static char *filled(size_t bytes)
{
    volatile char *block = malloc(bytes);
    if (!block)
        err(1, "malloc");
    for (size_t i = 0; i < bytes; i++)
        block[i] = (char)(i % 101);
    return (char *)block;
}

static void verify(const volatile char *block, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        if (block[i] != (char)(i % 101))
            errx(1, "byte %zu is wrong", i);
}

static void *sweep_thrice(void *block)
{
    for (int sweep = 0; sweep < 3; sweep++)
        verify(block, 4 * MIB);
    return block;
}

/* The tracer must keep its own handler. */
static void sweeps(void)
{
    signal(SIGSEGV, _exit);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = _exit}, NULL);
    free(sweep_thrice(filled(4 * MIB)));
}

static void threads(void)
{
    char *block = filled(4 * MIB);
    pthread_t other;
    if (pthread_create(&other, NULL, sweep_thrice, block) != 0)
        errx(1, "no thread");
    sweep_thrice(block);
    pthread_join(other, NULL);
    free(block);
}

static void update(void)
{
    volatile char *block = calloc(16, UNIT);
    if (!block || block[5 * UNIT] != 0)
        errx(1, "calloc gave no zeroes");
    block[5 * UNIT] = 1;
    block[5 * UNIT + 1] = block[5 * UNIT];
    free((char *)block);
}

static char *grown(char *block, size_t bytes)
{
    char *larger = realloc(block, bytes);
    if (!larger)
        err(1, "realloc");
    return larger;
}

static void grow(void)
{
    char *block = grown(grown(filled(1000), MIB), 2 * MIB);
    verify(block, 1000);
    char *other = filled(MIB);
    verify(other, MIB);
    free(other);
    free(block);
}

/* The kernel is given units that are closed. */
static void input(void)
{
    FILE *file = tmpfile();
    for (size_t i = 0; file && i < MIB; i++)
        fputc((int)(i % 101), file);
    char *first = malloc(MIB), *second = malloc(MIB);
    if (!file || fseek(file, 0, SEEK_SET) != 0 || fread(first, 1, MIB, file) != MIB ||
        lseek(fileno(file), 0, SEEK_SET) != 0 || read(fileno(file), second, MIB) != MIB)
        err(1, "input");
    verify(first, MIB);
    verify(second, MIB);
    free(first);
    free(second);
}

static void small(void)
{
    static char *blocks[MIB / 256];
    for (size_t i = 0; i < MIB / 256; i++)
        blocks[i] = filled(240);
    blocks[0] = grown(blocks[0], 1000);
    for (size_t i = 0; i < MIB / 256; i++) {
        verify(blocks[i], 240);
        free(blocks[i]);
    }
}

static void stale(void)
{
    char *volatile block = filled(MIB);
    free(block);
    verify(block, 1); /* NOLINT(clang-analyzer-unix.Malloc): this is the fault */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"sweeps", sweeps}, {"threads", threads}, {"update", update}, {"grow", grow},
                {"input", input},   {"small", small},     {"stale", stale}};
    for (size_t i = 0; argc == 2 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    }
    errx(2, "usage: traced WAY");
}
