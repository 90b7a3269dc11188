/* Fills large blocks, and only then loads a library that harms them with its own system calls. */
#include "scenario.h"

#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define PAGE (4 * KIB)
#define SPARSE (256 * MIB)

#ifdef LIBRARY

#include "shim/os/raw.h"

bool harm(char *pages, size_t bytes);

/* True if the pages are as the call should leave them. */
bool harm(char *pages, size_t bytes)
{
#if defined(RAW_FORK)
    fill(pages, bytes, 2);
    const long child = RAW(SYS_fork);
    if (child == 0)
        RAW(SYS_exit_group, !fill(pages, bytes, 3));
    return succeeds((pid_t)child) && holds(pages, bytes, 2);
#elif defined(RAW_DISCARD)
    return RAW(SYS_madvise, fill(pages, bytes, 2), bytes, MADV_DONTNEED) == 0 &&
           is_zero(pages, bytes);
#elif defined(RAW_MAP)
    RAW(SYS_mmap, pages, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
        0);
    fill(pages, bytes, 2);
    free(filled(8 * LARGE, 4)); /* this would have them evicted */
    return holds(pages, bytes, 2);
#else
    return holds(fill(pages, bytes, 2), bytes, 2);
#endif
}

#else

static atomic_bool is_loaded;

static void *keep_counting(void *block)
{
    volatile long *words = block;
    long turns = 0;
    for (; !is_loaded; turns++)
        words[turns % 64 * (long)(PAGE / sizeof *words)]++;
    for (size_t i = 0; i < 64; i++)
        turns -= words[i * PAGE / sizeof *words];
    CHECK(turns == 0);
    return NULL;
}

static void *wait_for_word(void *word)
{
    while (*(atomic_int *)word == 0)
        syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL);
    return word;
}

static void try_on(bool (*harm)(char *, size_t), char *block, size_t bytes)
{
    char *pages = block + MIB - (uintptr_t)block % PAGE;
    CHECK(harm(pages, bytes - MIB) && holds(block, MIB - PAGE, 1));
    free(block);
}

int main(int count, char **words)
{
    pthread_t counter;
    pthread_t waiter;
    char *large = filled(LARGE, 1);
    char *medium = filled(MEDIUM, 1);
    char *sparse = opaque(calloc(1, SPARSE));
    atomic_int *word = opaque(calloc(1, LARGE));
    CHECK(is_placed_as_expected(large) && is_placed_as_expected(medium));
    CHECK(count == 2 || mlock(sparse, PAGE) == 0); /* such a pool can't be frozen */
    CHECK(pthread_create(&waiter, NULL, wait_for_word, word) == 0);
    CHECK(pthread_create(&counter, NULL, keep_counting, opaque(calloc(1, LARGE))) == 0);
    char *shrinking = filled(LARGE, 1);
    char *growing = filled(LARGE, 1);
    usleep(50000);

    void *library = dlopen(words[1], RTLD_NOW);
    if (!library) { /* which must change nothing for other libraries, nor for a second try */
        puts(dlerror());
        CHECK(dlopen("libm.so.6", RTLD_NOW) && !dlopen(words[1], RTLD_NOW));
        CHECK(!dlmopen(LM_ID_NEWLM, "libm.so.6", RTLD_NOW) && dlerror());
        return !holds(large, LARGE, 1);
    }
    is_loaded = true;
    *word = 1;
    syscall(SYS_futex, word, FUTEX_WAKE, 1);
    CHECK(pthread_join(counter, NULL) == 0 && pthread_join(waiter, NULL) == 0);
    puts(is_on_disk(large) ? "shared" : "private");
    fflush(stdout);

    bool (*harm)(char *, size_t) = dlsym(library, "harm");
    try_on(harm, realloc(growing, 2 * LARGE), 2 * LARGE);
    try_on(harm, realloc(opaque(realloc(shrinking, LARGE - MIB)), LARGE), LARGE);
    try_on(harm, large, LARGE);
    try_on(harm, realloc(medium, 2 * MEDIUM), 2 * MEDIUM);
    try_on(harm, filled(LARGE, 1), LARGE);
    CHECK(is_zero(sparse, MIB));
    return 0;
}

#endif
