/* The malloc family's contract, and madvise() on what it returns. */
#include "scenario.h"

#include <limits.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static const size_t sizes[] = {MEDIUM, LARGE, 0};

static void calloc_clears_reused_memory(void)
{
    for (const size_t *bytes = sizes; *bytes; bytes++) {
        void *neighbour = filled(*bytes, 1);
        for (int round = 0; round < 3; round++) {
            void *cleared = calloc(*bytes / 8, 8);
            CHECK(is_zero(cleared, *bytes) && is_placed_as_expected(cleared));
            free(fill(cleared, *bytes, 2));
        }
        CHECK(holds(neighbour, *bytes, 1));
        free(neighbour);
    }
}

static void realloc_keeps_data(void)
{
    const size_t steps[] = {64,       MEDIUM,   MEDIUM + 8, 4 * MIB, LARGE, LARGE + 8,
                            14 * MIB, 10 * MIB, 2 * MIB,    512,     LARGE, 4 * KIB};
    void *block = NULL;
    for (size_t i = 0, kept = 0; i < sizeof steps / sizeof *steps; kept = steps[i++]) {
        block = i % 2 ? realloc(block, steps[i]) : reallocarray(block, steps[i] / 8, 8);
        CHECK(block && holds(block, kept < steps[i] ? kept : steps[i], i));
        CHECK(steps[i] < MIB ? !is_on_disk(block) : is_placed_as_expected(block));
        void *obstacle = i == 4 ? filled(LARGE, 99) : NULL; /* so that one growth has to move */
        fill(block, steps[i], i + 1);
        CHECK(!obstacle || holds(obstacle, LARGE, 99));
    }
    free(block);
}

static void impossible_sizes_fail(void)
{
    const size_t impossible[] = {SIZE_MAX, SIZE_MAX - 4096, PTRDIFF_MAX, (size_t)1 << 56};
    void *kept = filled(LARGE, 1);
    void *aligned = NULL;
    for (size_t i = 0; i < sizeof impossible / sizeof *impossible; i++) {
        const size_t bytes = opaque_size(impossible[i]);
#define FAILS(call) CHECK((errno = 0, opaque(call) == NULL && errno == ENOMEM))
        FAILS(malloc(bytes));
        FAILS(calloc(bytes, 1));
        FAILS(calloc(bytes, bytes));
        FAILS(memalign(64 * MIB, bytes));
        FAILS(valloc(bytes));
        FAILS(pvalloc(bytes));
        FAILS(realloc(opaque(kept), bytes));
        FAILS(reallocarray(opaque(kept), bytes, bytes));
        CHECK(posix_memalign(&aligned, 64, bytes) == ENOMEM && aligned == NULL);
    }
    FAILS(calloc(opaque_size(((size_t)1 << 63) + MIB), 2)); /* wraps round to a fair size */
    CHECK(holds(kept, LARGE, 1));
    free(kept);
}

static void sizes_of_zero(void)
{
    // NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI)
    void *first = opaque(malloc(opaque_size(0)));
    void *second = opaque(calloc(opaque_size(0), LARGE));
    CHECK(first && second && first != second);
    CHECK(realloc(filled(LARGE, 1), opaque_size(0)) == NULL);
    CHECK(malloc_usable_size(NULL) == 0);
    free(first);
    free(second);
    free(opaque(NULL));
}

static void check_aligned(void *start, size_t alignment, size_t bytes)
{
    CHECK(start && (uintptr_t)opaque(start) % alignment == 0 && is_placed_as_expected(start));
    const size_t usable = malloc_usable_size(start);
    CHECK(usable >= bytes);
    void *next = filled(bytes, 2);
    fill(start, usable, 1);
    CHECK(holds(next, bytes, 2));
    void *grown = realloc(start, usable + MIB);
    CHECK(grown && holds(grown, usable, 1));
    free(grown);
    free(next);
}

static void aligned_forms(void)
{
    const size_t page = (size_t)getpagesize();
    void *start = NULL;
    for (size_t alignment = 16; alignment <= 4 * MIB; alignment *= 64) {
        check_aligned(memalign(alignment, MEDIUM), alignment, MEDIUM);
        check_aligned(aligned_alloc(alignment, 4 * MIB), alignment, 4 * MIB);
        CHECK(posix_memalign(&start, alignment, MEDIUM + 1) == 0);
        check_aligned(start, alignment, MEDIUM + 1);
    }
    check_aligned(valloc(LARGE + 1), page, LARGE + 1);
    check_aligned(pvalloc(MEDIUM + 1), page, MEDIUM + page);
    CHECK(posix_memalign(&start, 24, LARGE) == EINVAL &&
          posix_memalign(&start, 4, LARGE) == EINVAL);
}

static void errno_is_kept(void)
{
    for (const size_t *bytes = sizes; *bytes; bytes++) {
        volatile int *error = &errno;
        *error = EDOM;
        void *block = opaque(realloc(opaque(calloc(1, *bytes)), 2 * *bytes));
        CHECK(block && *error == EDOM);
        free(block);
        CHECK(*error == EDOM);
    }
}

static void system_calls_use_it(void)
{
    void *from = filled(LARGE, 1);
    void *to = malloc(LARGE);
    const int fd = memfd_create("copy", 0);
    CHECK(write(fd, from, LARGE) == LARGE && pread(fd, to, LARGE, 0) == LARGE);
    CHECK(holds(to, LARGE, 1) && is_placed_as_expected(to));
    free(from);
    free(to);
}

/* Collectors take a range's rights away before they give it back. */
static void dontneed_reads_as_zeroes(void)
{
    const size_t page = (size_t)getpagesize();
    for (const size_t *bytes = sizes; *bytes; bytes++) {
        for (int rights = PROT_READ | PROT_WRITE; rights >= 0; rights -= PROT_READ | PROT_WRITE) {
            char *block = valloc(*bytes);
            char *last = block + *bytes - page;
            CHECK(is_placed_as_expected(fill(block, *bytes, 1)));
            fill(last, page, 2);
            const size_t between = *bytes - 2 * page;
            CHECK(mprotect(block + page, between, rights) == 0);
            CHECK((rights == PROT_NONE ? syscall(SYS_madvise, block + page, between, MADV_DONTNEED)
                                       : madvise(block + page, between - 1, MADV_DONTNEED)) == 0);
            CHECK(mprotect(block + page, between, PROT_READ | PROT_WRITE) == 0);
            CHECK(holds(block, page, 1) && is_zero(block + page, between) && holds(last, page, 2));
            free(block);
        }
    }
}

static void other_advice_keeps_data(void)
{
    const int harmless[] = {MADV_HUGEPAGE, MADV_RANDOM, MADV_WILLNEED, MADV_COLD,
                            MADV_PAGEOUT,  MADV_NORMAL, MADV_DONTDUMP};
    char *block = fill(valloc(LARGE), LARGE, 1);
    for (size_t i = 0; i < sizeof harmless / sizeof *harmless; i++)
        CHECK(madvise(block, LARGE, harmless[i]) == 0 || harmless[i] == MADV_HUGEPAGE);
    CHECK(madvise(block + 1, LARGE - 1, MADV_DONTNEED) == -1 && errno == EINVAL);
    CHECK(madvise(block, SIZE_MAX, MADV_DONTNEED) == -1 && errno == EINVAL);
    CHECK(madvise(block, LARGE, MADV_REMOVE) == -1 && errno == EINVAL);
    CHECK(holds(block, LARGE, 1));
    CHECK(madvise(block, LARGE, MADV_FREE) == 0 && holds(fill(block, LARGE, 2), LARGE, 2));
    free(block);
}

/* As a driver does for DMA. The rest of the block has to make way. */
static void pinned_pages_keep_data(void)
{
    char *block = fill(valloc(5 * LARGE), 5 * LARGE, 1);
    CHECK(mlock(block + 3 * MIB, 32 * KIB) == 0);
    CHECK(holds(fill(block, 5 * LARGE, 2), 5 * LARGE, 2));
    free(block);
    block = calloc(5, LARGE);
    CHECK(is_zero(block, 5 * LARGE));
    free(block);
}

static bool has_flag(const void *address, const char *flag)
{
    FILE *maps = fopen("/proc/thread-self/smaps", "re");
    CHECK(maps != NULL);
    bool inside = false, found = false;
    for (char line[4400]; fgets(line, sizeof line, maps);) {
        char *rest = NULL;
        const uintptr_t start = strtoull(line, &rest, 16);
        if (*rest == '-')
            inside =
                start <= (uintptr_t)address && (uintptr_t)address < strtoull(rest + 1, NULL, 16);
        found = found || (inside && strncmp(line, "VmFlags:", 8) == 0 && strstr(line, flag));
    }
    fclose(maps);
    return found;
}

/* glibc unmaps blocks of this size, and so forgets what was set on their pages. */
static void what_is_set_on_pages_ends_with_the_block(void)
{
    const size_t page = (size_t)getpagesize();
    CHECK(mallopt(M_MMAP_THRESHOLD, MIB) == 1);
    for (const size_t *bytes = sizes; *bytes; bytes++) {
        for (int round = 0; round < 4; round++) {
            char *block = fill(valloc(*bytes), *bytes, 1);
            CHECK(!has_flag(block, " lo") && !has_flag(block, " dd") && !has_flag(block, " dc"));
            CHECK(mlock(block, page) == 0 && madvise(block, page, MADV_DONTDUMP) == 0);
            CHECK(madvise(block, page, MADV_DONTFORK) == 0 && has_flag(block, " dc"));
            CHECK(mprotect(block + page, page, PROT_READ) == 0);
            CHECK(mprotect(block + *bytes - page, page, PROT_NONE) == 0);
            free(block);
        }
    }
}

static void a_guard_page_ends_with_the_tail(void)
{
    const size_t page = (size_t)getpagesize();
    char *block = filled(5 * LARGE, 1);
    char *last_page = (char *)(((uintptr_t)block + 5 * LARGE - page) / page * page);
    CHECK(mprotect(last_page, page, PROT_NONE) == 0);
    block = realloc(block, 4 * LARGE);
    CHECK(block != NULL);
    block = realloc(block, 5 * LARGE);
    CHECK(block && holds(block, 4 * LARGE, 1) && holds(fill(block, 5 * LARGE, 2), 5 * LARGE, 2));
    free(block);
}

static void realloc_in_small_steps(void)
{
    size_t bytes = 7 * MIB;
    uint64_t *block = filled(bytes, 1);
    for (; bytes < LARGE; bytes += sizeof *block) {
        CHECK((block = realloc(block, bytes + sizeof *block)) != NULL);
        block[bytes / sizeof *block] = pattern_word(bytes / sizeof *block, 1);
    }
    for (; bytes > 3 * MIB; bytes -= 4 * KIB) {
        CHECK((block = realloc(block, bytes)) != NULL && malloc_usable_size(block) >= bytes);
        CHECK(block[bytes / sizeof *block - 1] == pattern_word(bytes / sizeof *block - 1, 1));
    }
    CHECK(holds(block, bytes, 1) && is_placed_as_expected(block));
    free(block);
}

static void *allocate_once(void *unused)
{
    void *block = realloc(filled(MEDIUM, 1), LARGE);
    CHECK(block && holds(block, MEDIUM, 1));
    free(block);
    return unused;
}

static void on_a_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN + 8 * KIB) == 0);
    CHECK(pthread_create(&thread, &attributes, allocate_once, NULL) == 0);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(calloc_clears_reused_memory),
                                                SCENARIO(realloc_keeps_data),
                                                SCENARIO(impossible_sizes_fail),
                                                SCENARIO(sizes_of_zero),
                                                SCENARIO(aligned_forms),
                                                SCENARIO(errno_is_kept),
                                                SCENARIO(system_calls_use_it),
                                                SCENARIO(dontneed_reads_as_zeroes),
                                                SCENARIO(other_advice_keeps_data),
                                                SCENARIO(pinned_pages_keep_data),
                                                SCENARIO(what_is_set_on_pages_ends_with_the_block),
                                                SCENARIO(a_guard_page_ends_with_the_tail),
                                                SCENARIO(realloc_in_small_steps),
                                                SCENARIO(on_a_small_stack),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
