/* Programs made of named scenarios. Each passes without Spillway too, unless its comment says. */
#ifndef SPILLWAY_TESTS_SCENARIO_H
#define SPILLWAY_TESTS_SCENARIO_H

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
/* Spilled allocations of these sizes share their chunks of a file, or have their own. */
#define MEDIUM (3 * MIB / 2)
#define LARGE (9 * MIB)

#define CHECK(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))

__attribute__((noreturn)) static inline void give_up(const char *condition, const char *file,
                                                     int line)
{
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, condition, errno);
    _exit(1);
}

/* Keeps the compiler from reasoning about an allocation, or a size. */
static inline void *opaque(void *pointer)
{
    static __thread void *volatile passed;
    passed = pointer;
    __asm__ volatile("" : : : "memory");
    return passed;
}

static inline size_t opaque_size(size_t bytes)
{
    return (size_t)opaque((void *)bytes);
}

/* Every word differs by its place and by the seed. */
static inline uint64_t pattern_word(size_t index, uint64_t seed)
{
    return (index + 1) * UINT64_C(0x9e3779b97f4a7c15) + seed;
}

static inline void *fill(void *start, size_t bytes, uint64_t seed)
{
    CHECK(start != NULL);
    for (size_t i = 0; i < bytes / sizeof(uint64_t); i++)
        ((uint64_t *)start)[i] = pattern_word(i, seed);
    return opaque(start);
}

static inline void *filled(size_t bytes, uint64_t seed)
{
    return fill(malloc(bytes), bytes, seed);
}

static inline bool holds(void *start, size_t bytes, uint64_t seed)
{
    const uint64_t *words = (const uint64_t *)opaque(start);
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        if (words[i] != pattern_word(i, seed))
            return false;
    return true;
}

static inline bool is_zero(void *start, size_t bytes)
{
    const char *text = (const char *)opaque(start);
    return text && text[0] == 0 && memcmp(text, text + 1, bytes - 1) == 0;
}

/* By the kernel's word: the heap is never a shared mapping. */
static inline bool is_on_disk(const void *address)
{
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    CHECK(maps != NULL);
    bool shared = false;
    for (char line[4400]; fgets(line, sizeof line, maps);) {
        char *rest = NULL;
        const uintptr_t start = strtoull(line, &rest, 16);
        const uintptr_t end = strtoull(rest + 1, &rest, 16);
        shared =
            shared || (start <= (uintptr_t)address && (uintptr_t)address < end && rest[4] == 's');
    }
    fclose(maps);
    return shared;
}

/* Tests that set up every large allocation to spill say so, and then it is checked. */
static inline bool is_placed_as_expected(const void *address)
{
    return is_on_disk(address) == (getenv("EXPECT_SPILL") != NULL);
}

static inline bool succeeds(pid_t child)
{
    int status = -1;
    return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

// clang-format off
#define SCENARIO(function) {#function, function}
// clang-format on

/* `scenarios` ends with an empty one. */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
    for (; argc > 1 && scenarios->name; scenarios++) {
        if (strcmp(scenarios->name, argv[1]) == 0) {
            scenarios->run();
            return 0;
        }
    }
    fprintf(stderr, "%s: no such scenario\n", argv[0]);
    return 2;
}

#endif
