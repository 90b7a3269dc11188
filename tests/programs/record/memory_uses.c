/* memory_uses SCENARIO [NUMBER]: ways to use memory, and awkward places to allocate from. */
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define WRITABLE (PROT_READ | PROT_WRITE)

static char *volatile held;
static long number;

static void check(int holds)
{
    if (!holds)
        abort();
}

static void ready(void)
{
    check(write(STDOUT_FILENO, "ready\n", 6) == 6 && read(STDIN_FILENO, &(char){0}, 1) >= 0);
}

static void small_blocks(size_t mib)
{
    for (size_t i = 0; i < mib * 1024; i++) {
        held = malloc(1016); /* site: small */
        memset(held, 1, 1016);
    }
}

static void untouched_calloc(void)
{
    held = calloc(3072, MIB); /* site: calloc */
    held = malloc(200 * MIB); /* site: filled */
    memset(held, 1, 200 * MIB);
    ready();
}

static void mappings(void)
{
    char *sparse = mmap(NULL, 1024 * MIB, WRITABLE, ANONYMOUS, -1, 0); /* site: sparse */
    memset(sparse + 300 * MIB, 1, 100 * MIB);
    char *cut = mmap(NULL, 90 * MIB, WRITABLE, ANONYMOUS, -1, 0); /* site: cut */
    check(munmap(cut + 10 * MIB, 30 * MIB) == 0);
    memset(cut, 1, 10 * MIB);
    memset(cut + 40 * MIB, 1, 50 * MIB);
    char *grown = mmap(NULL, 8 * MIB, WRITABLE, ANONYMOUS, -1, 0);
    grown = mremap(grown, 8 * MIB, 40 * MIB, MREMAP_MAYMOVE); /* site: grown */
    memset(grown, 1, 40 * MIB);
    for (int i = 0; i < 1280; i++)
        memset(mmap(NULL, 16384, WRITABLE, ANONYMOUS, -1, 0), 1, 16384); /* site: tiny */
    ready();
}

static void *use_stack(void *argument)
{
    char local[30 * MIB];
    held = memset(local, 1, sizeof local);
    ready();
    held = NULL;
    return argument;
}

static void stack_and_file(void)
{
    const int fd = open("data", O_RDONLY);
    held = mmap(NULL, 150 * MIB, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    pthread_attr_t large;
    pthread_t thread;
    pthread_attr_init(&large);
    pthread_attr_setstacksize(&large, 64 * MIB);
    check(pthread_create(&thread, &large, use_stack, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static int recurse(long depth)
{
    volatile char frame[8192] = {1};
    if (depth % 16 == 0)
        usleep(5000);
    return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

static void deep_recursion(void)
{
    small_blocks(70);
    printf("%d\n", recurse(1500));
}

static void work(void)
{
    held = malloc(60 * MIB);
    memset(held, 1, 60 * MIB);
    usleep(600000);
    exit(0);
}

/* Three workers of 60 MiB beside a shared array of 100 MiB: `number` of them at a time. */
static void workers(void)
{
    held = malloc(100 * MIB);
    memset(held, 1, 100 * MIB);
    for (int started = 1; started <= 3; started++) {
        if (fork() == 0)
            work();
        while (started % number == 0 && wait(NULL) > 0)
            continue;
    }
}

/* A worker is ended by the signal `number`, and its parent carries on. */
static void lose_worker(void)
{
    if (fork() == 0) {
        small_blocks(80);
        raise((int)number);
    }
    check(wait(NULL) > 0);
}

/* Goes over 200 MiB `number` times, or until its input ends. */
static void sweep(void)
{
    const size_t count = 200 * MIB / sizeof(long);
    long *values = malloc(count * sizeof *values); /* site: swept */
    held = memset(values, 0, count * sizeof *values);
    check(fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK) == 0);
    for (long pass = 0; number ? pass < number : read(STDIN_FILENO, &(char){0}, 1) != 0; pass++) {
        for (size_t i = 0; i < count; i += 512)
            values[i] += pass; /* code: sweep */
    }
}

/* Writes 160 MiB three times over. If `number` is not 0, it lies where no site can see it. */
static void rewrite(void)
{
    enum { PIECES = 10 };
    char *pieces[PIECES];
    for (int i = 0; i < 3 * PIECES; i++) {
        if (i < PIECES)
            pieces[i] =
                number ? mmap(NULL, 16 * MIB, PROT_NONE, ANONYMOUS, -1, 0) : malloc(16 * MIB);
        check(!number || mprotect(pieces[i % PIECES], 16 * MIB, WRITABLE) == 0);
        held = memset(pieces[i % PIECES], 1 + i, 16 * MIB);
        usleep(30000);
    }
}

static void fill_late(void)
{
    enum { PIECES = 40 };
    char *pieces[PIECES];
    for (int i = 0; i < PIECES; i++)
        pieces[i] = malloc(4 * MIB);
    for (int i = 0; i < PIECES; i++) {
        held = memset(pieces[i], 1, 4 * MIB);
        const size_t scratch_bytes = i == PIECES / 2 ? 16 * MIB : 4096;
        char *scratch = mmap(NULL, scratch_bytes, WRITABLE, ANONYMOUS | MAP_POPULATE, -1, 0);
        usleep(i == PIECES / 2 ? 300000 : 30000);
        check(munmap(scratch, scratch_bytes) == 0);
    }
    usleep(200000);
}

static void allocate_some(void)
{
    small_blocks(40);
}

/* The stack is a page, with no access below it. The first block has bound the symbols. */
static void on_a_tiny_stack(void)
{
    static ucontext_t outside, inside;
    char *pages = mmap(NULL, MIB, PROT_NONE, ANONYMOUS, -1, 0);
    small_blocks(1);
    check(mprotect(pages + MIB - 4096, 4096, WRITABLE) == 0 && getcontext(&inside) == 0);
    inside.uc_stack = (stack_t){.ss_sp = pages + MIB - 4096, .ss_size = 4096};
    inside.uc_link = &outside;
    makecontext(&inside, allocate_some, 0);
    check(swapcontext(&outside, &inside) == 0);
}

static void *allocate_in_thread(void *argument)
{
    small_blocks(8);
    held = malloc(4 * MIB);
    return argument;
}

static int wait_for_allocations(struct dl_phdr_info *info, size_t bytes, void *context)
{
    (void)info;
    (void)bytes;
    pthread_t thread;
    check(pthread_create(&thread, NULL, allocate_in_thread, context) == 0);
    return pthread_join(thread, NULL) == 0;
}

static void inside_a_walk_of_libraries(void)
{
    small_blocks(8);
    check(dl_iterate_phdr(wait_for_allocations, NULL) == 1);
}

static void *churn(void *argument)
{
    enum { SLOTS = 4096 };
    static char *_Atomic slots[SLOTS];
    unsigned seed = (unsigned)(size_t)argument;
    for (int i = 0; i < 200000; i++) {
        const size_t bytes = 1 + (size_t)rand_r(&seed) % 20000;
        char *block = atomic_exchange(&slots[rand_r(&seed) % SLOTS], NULL);
        block = i % 3 ? realloc(block, bytes) : (free(block), calloc(1, bytes));
        free(atomic_exchange(&slots[rand_r(&seed) % SLOTS], block));
        if (i % 50000 == 0 && fork() == 0)
            _exit(calloc(1, MIB / 2) == NULL);
    }
    for (int i = 0; argument == NULL && i < SLOTS; i++)
        free(slots[i]);
    return NULL;
}

/* Threads free one another's blocks, and in the end all of them. */
static void threads_churn(void)
{
    pthread_t threads[6];
    for (size_t i = 0; i < 6; i++)
        check(pthread_create(&threads[i], NULL, churn, (void *)(i + 1)) == 0);
    for (size_t i = 0; i < 6; i++)
        check(pthread_join(threads[i], NULL) == 0);
    churn(NULL);
    for (int status = 0; wait(&status) > 0;)
        check(status == 0);
}

static void huge_allocation(void)
{
    held = malloc((size_t)number * MIB); /* site: huge */
    exit(held == NULL);
}

static void probe_and_carry_on(void)
{
    held = malloc((size_t)1 << 50);
    small_blocks(70);
}

int main(int argc, char **argv)
{
#define SCENARIO(name)                                                                             \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {SCENARIO(untouched_calloc),
                     SCENARIO(mappings),
                     SCENARIO(stack_and_file),
                     SCENARIO(deep_recursion),
                     SCENARIO(workers),
                     SCENARIO(lose_worker),
                     SCENARIO(sweep),
                     SCENARIO(rewrite),
                     SCENARIO(fill_late),
                     SCENARIO(on_a_tiny_stack),
                     SCENARIO(inside_a_walk_of_libraries),
                     SCENARIO(threads_churn),
                     SCENARIO(huge_allocation),
                     SCENARIO(probe_and_carry_on)};
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}
