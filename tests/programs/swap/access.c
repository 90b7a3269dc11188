/* Ways to use more memory than a limit of 64 MiB allows, or nearly all of it. */
#include "tests/programs/swap/paced.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { PAGE = 4096, INSTALL_GUARDS = 102, LACKS_FEATURE = 77 };

static char *mapped(size_t bytes)
{
    char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

static struct rusage usage(void)
{
    struct rusage now;
    getrusage(RUSAGE_SELF, &now);
    return now;
}

static void print_cost_since(struct rusage before)
{
    const struct rusage now = usage();
    printf("%ld %ld\n", (now.ru_inblock - before.ru_inblock) * 512,
           now.ru_majflt - before.ru_majflt);
}

static size_t random_below(size_t end)
{
    static uint64_t state;
    state = state * UINT64_C(6364136223846793005) + 1;
    return (state >> 24) % end;
}

/* Prints how many of its bytes are resident or in the page cache afterwards. */
static void sweeps(void)
{
    static unsigned char flags[160 * MIB / PAGE];
    char *data = fill_slowly(mapped(160 * MIB), 160);
    CHECK(is_intact(data, 160));
    usleep(100000);
    CHECK(mincore(data, 160 * MIB, flags) == 0);
    size_t pages = 0;
    for (size_t i = 0; i < sizeof flags; i++)
        pages += flags[i] & 1U;
    printf("%zu\n", pages * PAGE);
}

static void has_guard_pages(void)
{
    char *data = mapped(162 * MIB);
    if (madvise(data, PAGE, INSTALL_GUARDS) != 0)
        exit(LACKS_FEATURE);
    CHECK(madvise(data + 81 * MIB, PAGE, INSTALL_GUARDS) == 0);
    fill_slowly(data + MIB, 80);
    fill_slowly(data + 82 * MIB, 80);
    data = mremap(data, 162 * MIB, 162 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, mapped(162 * MIB));
    CHECK(data != MAP_FAILED && is_intact(data + MIB, 80) && is_intact(data + 82 * MIB, 80));
    CHECK(getcwd(data, PAGE) == NULL && getcwd(data + 81 * MIB, PAGE) == NULL);
}

static void scatters_and_then_sweeps(void)
{
    char *data = fill_slowly(mapped(192 * MIB), 192);
    struct rusage before = usage();
    for (int i = 0; i < 20000; i++)
        (void)*(volatile char *)(data + random_below(192 * MIB));
    print_cost_since(before);
    before = usage();
    CHECK(is_intact(data, 192));
    print_cost_since(before);
}

/* As a pass along the first axis of a cube goes: a little of every plane, and then a little more.
 */
static void walks_planes(void)
{
    const size_t planes = 200, plane_bytes = 200 * (size_t)PAGE;
    char *data = fill_slowly(mapped(160 * MIB), 160);
    const struct rusage before = usage();
    for (size_t offset = 0; offset < plane_bytes; offset += PAGE / 4) {
        for (size_t plane = 0; plane < planes; plane++)
            (void)*(volatile char *)(data + plane * plane_bytes + offset);
        usleep(1000);
    }
    print_cost_since(before);
    CHECK(is_intact(data, 160));
}

static bool some_mapping_reads_by_page(void)
{
    FILE *areas = fopen("/proc/self/smaps", "re");
    CHECK(areas != NULL);
    bool is_so = false;
    for (char line[4400]; fgets(line, sizeof line, areas);)
        is_so = is_so || (strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " rr"));
    fclose(areas);
    return is_so;
}

/* With no more pauses, nothing would notice a sweep and change back. */
static void scatters_until_the_swap_ends(void)
{
    char *data = fill_slowly(mapped(192 * MIB), 192);
    for (int i = 0; i % 500 != 0 || !some_mapping_reads_by_page(); i++) {
        CHECK(i < 100000);
        (void)*(volatile char *)(data + random_below(192 * MIB));
    }
    CHECK(dlopen(getenv("DEVICE_LIBRARY"), RTLD_NOW) != NULL);
    for (int tries = 0; some_mapping_reads_by_page(); tries++) {
        CHECK(tries < 200);
        fill_slowly(mapped(MIB), 1);
        usleep(50000);
    }
}

static void settle_at(size_t mib)
{
    char *data = fill_slowly(opaque(malloc(mib * MIB)), mib);
    const struct rusage before = usage();
    for (int lap = 0; lap < 10; lap++)
        CHECK(is_intact(data, mib));
    print_cost_since(before);
}

static void settles(void)
{
    settle_at(57);
}

/*
 * A job may settle in 62 MiB. With the code that it runs, this one takes 61 MiB, which is 95% of
 * the limit. The table, which is read only once, and the code that started it bring that to 64 MiB.
 */
static void settles_tightly(void)
{
    static const char table[2 * MIB] = {1};
    CHECK(memchr(opaque((void *)table), 2, sizeof table) == NULL);
    settle_at(59);
}

/* The table is hot, but a pause can't see that. Nothing else is ever read. */
static void reads_a_table_beside_a_fill(void)
{
    const size_t table_mib = 3;
    char *table = fill_slowly(mapped(table_mib * MIB), table_mib);
    const struct rusage before = usage();
    for (int turn = 0; turn < 600; turn++) {
        fill_slowly(mapped(MIB), 1);
        CHECK(holds(table + turn % table_mib * MIB, MIB, turn % table_mib));
    }
    print_cost_since(before);
}

static void refills(void)
{
    for (int turn = 0; turn < 3; turn++)
        CHECK(munmap(fill_slowly(mapped(100 * MIB), 100), 100 * MIB) == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(sweeps),
                                                SCENARIO(has_guard_pages),
                                                SCENARIO(scatters_and_then_sweeps),
                                                SCENARIO(scatters_until_the_swap_ends),
                                                SCENARIO(walks_planes),
                                                SCENARIO(settles),
                                                SCENARIO(settles_tightly),
                                                SCENARIO(reads_a_table_beside_a_fill),
                                                SCENARIO(refills),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
