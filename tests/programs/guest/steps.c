/*
 * Takes the steps that its arguments name, on a stack of blocks. Sizes are in KiB.
 *
 *   alloc N, calloc N, grow N   print where the block lies: heap, disk or refused
 *   many COUNT N                small blocks, each marked; prints how many were granted
 *   fill, check, free, hugepage, transpose   on the newest block
 *   gemm M N K, fork, closeall, wait (prints "waiting", and reads a line)
 */
#include "product.h"

#include <sys/mman.h>

static struct block {
    void *start;
    size_t bytes;
} blocks[256], *top = blocks;

static char **words;

static size_t next_number(void)
{
    return strtoull(*++words, NULL, 10);
}

static bool granted(void *start)
{
    CHECK(start || errno == ENOMEM);
    puts(!start ? "refused" : is_on_disk(start) ? "disk" : "heap");
    return start != NULL;
}

static void push(bool cleared)
{
    const size_t bytes = next_number() * KIB;
    void *start = opaque(cleared ? calloc(1, bytes) : malloc(bytes));
    CHECK(!start || !cleared || is_zero(start, bytes));
    if (granted(start))
        *++top = (struct block){start, bytes};
}

static void step_alloc(void)
{
    push(false);
}

static void step_calloc(void)
{
    push(true);
}

/* The block's size stays as it was, for `check`. */
static void step_grow(void)
{
    void *start = realloc(top->start, next_number() * KIB);
    if (granted(start))
        top->start = start;
}

static void step_many(void)
{
    const size_t wanted = next_number();
    const size_t bytes = next_number() * KIB;
    void **newest = NULL;
    size_t count = 0;
    for (void **block; count < wanted && (block = malloc(bytes)) != NULL; count++) {
        *block = newest;
        newest = block;
    }
    printf("%zu\n", count);
    for (void **block; (block = newest) != NULL; count--) {
        newest = *block;
        free(block);
    }
    CHECK(count == 0);
}

static void step_fill(void)
{
    fill(top->start, top->bytes, (uint64_t)(top - blocks));
}

static void step_check(void)
{
    CHECK(holds(top->start, top->bytes, (uint64_t)(top - blocks)));
}

static void step_free(void)
{
    free(top->start);
    top--;
}

static void step_hugepage(void)
{
    CHECK(madvise(top->start, top->bytes, MADV_HUGEPAGE) == 0);
}

/* From the filled block under the newest one. */
static void step_transpose(void)
{
    const uint64_t *from = top[-1].start;
    uint64_t *to = top->start;
    size_t order = 1;
    while ((order + 1) * (order + 1) * sizeof *to <= top->bytes)
        order++;
    for (size_t at = 0; at < order * order; at++)
        to[at] = from[at % order * order + at / order];
    for (size_t at = 0; at < order * order; at++)
        CHECK(to[at] ==
              pattern_word(at % order * order + at / order, (uint64_t)(top - 1 - blocks)));
}

static void step_gemm(void)
{
    const int m = (int)next_number();
    const int n = (int)next_number();
    multiply_and_check(m, n, (int)next_number(), m);
}

static void step_fork(void)
{
    const pid_t child = fork();
    step_check();
    if (child == 0) {
        fill(top->start, top->bytes, 0);
        _exit(0);
    }
    puts(child < 0 ? "refused" : "forked");
    CHECK(child < 0 || succeeds(child));
}

static void step_closeall(void)
{
    closefrom(3);
}

static void step_wait(void)
{
    puts("waiting");
    CHECK(getchar() == '\n');
}

int main(int argc, char **argv)
{
    static const struct scenario steps[] = {
        {"alloc", step_alloc},         {"calloc", step_calloc},
        {"grow", step_grow},           {"many", step_many},
        {"fill", step_fill},           {"check", step_check},
        {"free", step_free},           {"gemm", step_gemm},
        {"fork", step_fork},           {"hugepage", step_hugepage},
        {"transpose", step_transpose}, {"closeall", step_closeall},
        {"wait", step_wait},           {0}};
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (words = argv + 1; words < argv + argc; words++)
        CHECK(run_scenario(steps, 2, (char *[]){argv[0], *words}) == 0);
    return 0;
}
