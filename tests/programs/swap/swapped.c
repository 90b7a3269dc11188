/* Swapped memory has to act as the anonymous memory that the program takes it for. */
#include "pressure.h"

#include <dlfcn.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#define BYTES (8 * MIB)
enum { POLICY_PREFERRED = 1, INSTALL_GUARDS = 102 };

static char **arguments;

static bool is_variant(const char *name)
{
    return strcmp(arguments[2], name) == 0;
}

/* Whether a part of a range that was filled as a whole still holds its pattern. */
static bool holds_from(char *start, size_t offset, size_t bytes, uint64_t seed)
{
    return holds(start + offset, bytes,
                 pattern_word(offset / sizeof(uint64_t), seed) - pattern_word(0, 0));
}

static int advise(void *start, size_t bytes, int advice)
{
    return is_variant("syscall") ? (int)syscall(SYS_madvise, start, bytes, advice)
                                 : madvise(start, bytes, advice);
}

static void discards(void)
{
    char *data = swapped(BYTES, 1);
    CHECK(advise(data + MIB, 3 * MIB, MADV_DONTNEED) == 0 && is_zero(data + MIB, 3 * MIB));
    CHECK(advise(data + 5 * MIB, 1, MADV_DONTNEED) == 0 && is_zero(data + 5 * MIB, PAGE));
    CHECK(advise(data + 1, PAGE, MADV_DONTNEED) != 0 && errno == EINVAL);
    CHECK(holds(data, MIB, 1) && holds_from(data, 4 * MIB, MIB, 1));
    CHECK(holds_from(data, 5 * MIB + PAGE, 3 * MIB - PAGE, 1));
    CHECK(advise(data + 6 * MIB, MIB, MADV_FREE) == 0);
    CHECK(mprotect(data, MIB, PROT_READ) == 0 && munmap(data + 4 * MIB, PAGE) == 0);
    CHECK(advise(data, BYTES, MADV_DONTNEED) != 0 && errno == ENOMEM);
    CHECK(is_zero(data, 4 * MIB) && is_zero(data + 5 * MIB, 3 * MIB));
    CHECK(getcwd(data, PAGE) == NULL && errno == EFAULT);
}

static void discards_without_descriptors(void)
{
    char *data = swapped(BYTES, 1);
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = 200;
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    while (dup(STDIN_FILENO) >= 0)
        ;
    CHECK(madvise(data, BYTES, MADV_DONTNEED) == 0 && is_zero(data, BYTES));
    closefrom(100);
}

static void discards_single_pages(void)
{
    char *data = swapped(BYTES, 1);
    for (size_t at = 0; at < BYTES; at += 2 * PAGE)
        CHECK(madvise(data + at, PAGE, MADV_DONTNEED) == 0);
    CHECK(mappings_in(data, BYTES).count < BYTES / PAGE / 2);
    for (size_t at = 0; at < BYTES; at += 2 * PAGE)
        CHECK(is_zero(data + at, PAGE) && holds_from(data, at + PAGE, PAGE, 1));
}

static void discards_slowly(void)
{
    char *data = fill(mapped(SLOW_CALL_BYTES), SLOW_CALL_BYTES, 1);
    CHECK(madvise(data, SLOW_CALL_BYTES, MADV_DONTNEED) == 0 && is_zero(data, SLOW_CALL_BYTES));
}

static void keeps_locked_pages(void)
{
    char *data = swapped(BYTES, 1);
    char *locked = data;
    while (swapped_bytes(locked, 64 * KIB) < 64 * KIB)
        locked += 64 * KIB;
    need(mlock(locked, 64 * KIB) == 0);
    CHECK(madvise(locked, 64 * KIB, MADV_DONTNEED) != 0 && errno == EINVAL);
    CHECK(madvise(locked, 64 * KIB, MADV_FREE) != 0 && errno == EINVAL);
    be_paused();
    CHECK(holds(data, BYTES, 1));
}

static void wipes_on_fork(void)
{
    char *data = swapped(BYTES, 1);
    CHECK(advise(data, BYTES, MADV_WIPEONFORK) == 0);
    be_paused();
    const pid_t child = fork();
    if (child == 0)
        _exit(!is_zero(data, BYTES));
    CHECK(succeeds(child) && holds(data, BYTES, 1));
}

static char *remap(char *start, size_t bytes, size_t new_bytes, int flags, char *target)
{
    char *moved = is_variant("syscall")
                      ? (char *)syscall(SYS_mremap, start, bytes, new_bytes, flags, target)
                      : mremap(start, bytes, new_bytes, flags, target);
    CHECK(moved != MAP_FAILED);
    return moved;
}

static void remaps(void)
{
    char *data = swapped(BYTES, 1);
    CHECK(mremap(data, BYTES, 2 * BYTES, 0) == MAP_FAILED && errno == ENOMEM);
    CHECK(remap(data, BYTES, 4 * MIB, 0, NULL) == data);
    data = remap(data, 4 * MIB, 6 * MIB, MREMAP_MAYMOVE, NULL);
    CHECK(holds(data, 4 * MIB, 1) && is_zero(data + 4 * MIB, 2 * MIB));
    data = remap(data, 6 * MIB, 3 * BYTES, MREMAP_MAYMOVE, NULL);
    CHECK(holds(data, 4 * MIB, 1) && is_zero(data + 4 * MIB, 3 * BYTES - 4 * MIB));
    data = remap(data, 3 * BYTES, 4 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, mapped(4 * MIB));
    char *copy = remap(data, 4 * MIB, 4 * MIB, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
    CHECK(holds(copy, 4 * MIB, 1) && is_zero(data, 4 * MIB));
    CHECK(madvise(copy, 4 * MIB, MADV_DONTNEED) == 0 && is_zero(copy, 4 * MIB));
}

/* glibc grows each block with mremap(), which must not reach its neighbour's part of the file. */
static void reallocates(void)
{
    enum { BLOCKS = 40 };
    const size_t bytes = 200 * KIB;
    char *blocks[BLOCKS];
    CHECK(mallopt(M_MMAP_THRESHOLD, 128 * KIB));
    for (size_t i = 0; i < BLOCKS; i++)
        blocks[i] = filled(bytes, i);
    press_out(blocks[BLOCKS / 2], bytes);
    for (size_t i = 0; i < BLOCKS; i += 2) {
        blocks[i] = realloc(blocks[i], 4 * bytes);
        CHECK(holds(blocks[i], bytes, i) && swapped_bytes(blocks[i] + 2 * bytes, bytes) == 0);
        fill(blocks[i], 4 * bytes, i);
    }
    press();
    be_paused();
    for (size_t i = 0; i < BLOCKS; i++)
        CHECK(holds(blocks[i], i % 2 ? bytes : 4 * bytes, i));
}

/* Pages that were only read are the kernel's page of zeroes, or its huge one. */
static void keeps_zeroes(void)
{
    char *used = swapped(BYTES, 1);
    CHECK(munmap(used, BYTES) == 0);
    char *data = mapped(2 * BYTES);
    madvise(data, 2 * BYTES, MADV_HUGEPAGE);
    CHECK(is_zero(data + 2 * MIB, 5 * MIB));
    madvise(data, 2 * BYTES, MADV_NOHUGEPAGE);
    CHECK(is_zero(data + BYTES, 2 * MIB));
    fill(data, MIB, 2);
    for (size_t at = BYTES; at < 2 * BYTES; at += 2 * PAGE)
        fill(data + at, PAGE, at);
    press_out(data + BYTES, BYTES);
    CHECK(holds(data, MIB, 2) && is_zero(data + MIB, BYTES - MIB));
    for (size_t at = BYTES; at < 2 * BYTES; at += 2 * PAGE)
        CHECK(holds(data + at, PAGE, at) && is_zero(data + at + PAGE, PAGE));
}

static void keeps_snapshots(void)
{
    char *data = swapped(BYTES, 1);
    int ends[2];
    CHECK(pipe(ends) == 0);
    const pid_t child = is_variant("fork") ? fork() : _Fork();
    if (child == 0)
        _exit(read(ends[0], &(char){0}, 1) != 1 || !holds(data, BYTES, 1));
    fill(data, BYTES, 2);
    be_paused();
    be_paused();
    CHECK(holds(data, BYTES, 2) && munmap(data, BYTES) == 0);
    swapped(BYTES, 3);
    CHECK(write(ends[1], "", 1) == 1 && succeeds(child));
}

static void give_attribute(char *data, size_t bytes)
{
    if (is_variant("lock"))
        need(mlock(data, bytes) == 0);
    else if (is_variant("numa"))
        need(syscall(SYS_mbind, data, bytes, POLICY_PREFERRED, &(unsigned long){1}, 2, 0) == 0);
    else if (is_variant("key"))
        need(pkey_mprotect(data, bytes, READ_WRITE, pkey_alloc(0, 0)) == 0 && pkey_alloc(0, 0) > 0);
    else
        CHECK(madvise(data, bytes, MADV_WIPEONFORK) == 0);
}

static void keeps_attributes(void)
{
    char *data = fill(mapped(2 * MIB), 2 * MIB, 1);
    give_attribute(data, 2 * MIB);
    swapped(BYTES, 2);
    CHECK(swapped_bytes(data, 2 * MIB) == 0 && holds(data, 2 * MIB, 1));
}

static void keeps_guards(void)
{
    char *early = fill(mapped(2 * MIB), 2 * MIB, 1);
    need(madvise(early + MIB, PAGE, INSTALL_GUARDS) == 0);
    char *late = swapped(BYTES, 2);
    CHECK(madvise(late + MIB, 4 * MIB, INSTALL_GUARDS) == 0);
    be_paused();
    CHECK(getcwd(early + MIB, PAGE) == NULL && getcwd(late + 2 * MIB, PAGE) == NULL);
    CHECK(holds(early, MIB, 1) && holds(late, MIB, 2));
}

static void runs_code(void)
{
    char *code = memset(mapped(BYTES), 0xc3, BYTES); /* ret */
    press_out(code, BYTES);
    CHECK(mprotect(code, BYTES, PROT_READ | PROT_EXEC) == 0);
    CHECK(!is_variant("noexec") || swapped_bytes(code, BYTES) == 0);
    be_paused();
    for (size_t at = 0; at < BYTES; at += MIB)
        ((void (*)(void))(uintptr_t)(code + at))();
}

static struct iovec own_stack(void)
{
    pthread_attr_t attributes;
    struct iovec stack;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &stack.iov_base, &stack.iov_len) == 0);
    pthread_attr_destroy(&attributes);
    return stack;
}

static __attribute__((noinline)) void grow_stack(void)
{
    char array[BYTES];
    CHECK(holds(fill(array, BYTES, 2), BYTES, 2));
}

static void *use_stack(void *unused)
{
    char array[BYTES];
    const struct iovec before = own_stack();
    fill(array, BYTES, 1);
    if (is_variant("data_limit")) {
        swapped(BYTES, 3);
        CHECK(swapped_bytes(array, BYTES) == 0);
    } else {
        press_out(array, BYTES);
    }
    const struct iovec after = own_stack();
    CHECK(after.iov_base == before.iov_base && after.iov_len == before.iov_len);
    grow_stack();
    CHECK(holds(array, BYTES, 1));
    return unused;
}

static void keeps_stack(void)
{
    if (is_variant("thread"))
        join(start_thread(use_stack, NULL));
    else
        use_stack(NULL);
}

static void keeps_library_data(void)
{
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(arguments[2], RTLD_NOW);
        CHECK(library != NULL);
        char *zeroed = dlsym(library, "zeroed_data");
        char *initialised = dlsym(library, "initialised_data");
        CHECK(is_zero(zeroed, BYTES) && initialised[0] == 1);
        fill(zeroed, BYTES, 1);
        fill(initialised, 5 * MIB, 2);
        fill(initialised + 5 * MIB + PAGE, 3 * MIB - PAGE, 3);
        press_out(zeroed, BYTES);
        press_out(initialised, BYTES);
        CHECK(holds(zeroed, BYTES, 1) && holds(initialised, 5 * MIB, 2) &&
              initialised[5 * MIB] == 2);
        CHECK(dlclose(library) == 0);
    }
}

/* The program has taken most of vm.max_map_count, and must be able to take the rest. */
static void leaves_areas_to_the_program(void)
{
    char text[32];
    read_text("/proc/sys/vm/max_map_count", text, sizeof text);
    const size_t most = strtoull(text, NULL, 10);
    need(most < 100000);
    char *early = swapped(BYTES, 1);
    CHECK(mappings_in(early, BYTES).count <= 64);
    char *pages = mapped(2 * most * PAGE);
    size_t count = 0;
    while (mprotect(pages + 2 * count * PAGE, PAGE, PROT_READ) == 0)
        count++;
    CHECK(madvise(early + MIB + PAGE, MIB, MADV_DONTNEED) == 0 && is_zero(early + MIB + PAGE, MIB));
    CHECK(munmap(pages, 200 * PAGE) == 0);
    char *late = fill(mapped(BALLAST_BYTES), BALLAST_BYTES, 2);
    sleep_ms(500);
    CHECK(swapped_bytes(late, BALLAST_BYTES) == 0 && holds(late, BALLAST_BYTES, 2));
    CHECK(munmap(pages, 2 * most * PAGE) == 0 && holds(early, MIB, 1));
}

static size_t disk_bytes(void)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/task/*/fd/*", helper_of(getpid()));
    glob_t files = {0};
    glob(pattern, 0, NULL, &files);
    size_t most = 0;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        struct stat file = {0};
        stat(files.gl_pathv[i], &file);
        most = (size_t)file.st_blocks * 512 > most ? (size_t)file.st_blocks * 512 : most;
    }
    globfree(&files);
    return most;
}

static void gives_disk_back(void)
{
    need(geteuid() == 0); /* the helper's first thread has left, so /proc gives its files to root */
    char *kept = swapped(4 * MIB, 1);
    char *data = swapped(96 * MIB, 2);
    CHECK(disk_bytes() > 64 * MIB && munmap(data, 96 * MIB) == 0);
    for (int tries = 0; disk_bytes() > 16 * MIB; tries++) {
        CHECK(tries < 600);
        sleep_ms(100);
    }
    CHECK(holds(kept, 4 * MIB, 1));
}

/* It checks its snapshot once the parent closes the descriptor that it is given. */
static pid_t fork_waiting(char *data, uint64_t seed, int *release)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    const pid_t child = _Fork();
    if (child == 0)
        _exit(close(ends[1]) != 0 || read(ends[0], &(char){0}, 1) != 0 ||
              !holds(data, BYTES, seed));
    close(ends[0]);
    *release = ends[1];
    return child;
}

/* As in a server, there is always a child, but none lives long. */
static void reuses_disk_among_children(void)
{
    need(geteuid() == 0);
    char *data = mapped(BYTES), *other = mapped(BALLAST_BYTES);
    int release = -1;
    pid_t child = 0;
    for (uint64_t round = 0; round < 12; round++) {
        fill(data, BYTES, round);
        for (size_t at = 0; at < BALLAST_BYTES; at += MIB, sleep_ms(1))
            fill(other + at, MIB, round);
        CHECK(!child || (close(release) == 0 && succeeds(child)));
        child = fork_waiting(data, round, &release);
    }
    CHECK(close(release) == 0 && succeeds(child));
    CHECK(disk_bytes() < 4 * (BYTES + BALLAST_BYTES));
}

static bool is_mapped_in(const char *page)
{
    const int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    uint64_t entry = 0;
    CHECK(pread(pagemap, &entry, 8, (off_t)((uintptr_t)page / PAGE * 8)) == 8);
    close(pagemap);
    return entry >> 63;
}

static void unmaps_unchanged_files(void)
{
    const char *folder = getenv("SPILLWAY_DIRS");
    const int file = open(folder ? folder : ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    char *contents = fill(mapped(BYTES), BYTES, 1);
    CHECK(write(file, contents, BYTES) == BYTES && munmap(contents, BYTES) == 0);
    char *unchanged = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE, file, 0);
    char *changed = fill(mmap(NULL, MIB, READ_WRITE, MAP_PRIVATE, file, 0), PAGE, 2);
    CHECK(mprotect(changed, MIB, PROT_READ) == 0 && holds(unchanged, BYTES, 1));
    for (int tries = 0; is_mapped_in(unchanged + MIB); tries++) {
        CHECK(tries < 40);
        press();
    }
    CHECK(holds(unchanged, BYTES, 1) && holds(changed, PAGE, 2));
}

/* Shared memory can't be swapped, and this much of it takes all of the least limit. */
static void touches_at_random(void)
{
    fill(mmap(NULL, 16 * MIB, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), 16 * MIB, 2);
    const size_t pages = 24 * MIB / PAGE;
    char *data = fill(mapped(pages * PAGE), pages * PAGE, 1);
    for (size_t i = 0, page = 0; i < 200000; i++, page = (page + 2741) % pages) {
        CHECK(holds_from(data, page * PAGE, 64, 1));
        if (i % 1000 == 0)
            sleep_ms(2);
    }
}

static void reads_into_swapped_memory(void)
{
    char *data = swapped(BYTES, 1);
    const int file = memfd_create("input", 0);
    CHECK(write(file, data, BYTES) == BYTES);
    char *copy = swapped(BYTES, 2);
    CHECK(pread(file, copy, BYTES, 0) == BYTES);
    be_paused();
    CHECK(holds(copy, BYTES, 1));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(discards),
                                                SCENARIO(discards_without_descriptors),
                                                SCENARIO(discards_single_pages),
                                                SCENARIO(discards_slowly),
                                                SCENARIO(keeps_locked_pages),
                                                SCENARIO(wipes_on_fork),
                                                SCENARIO(remaps),
                                                SCENARIO(reallocates),
                                                SCENARIO(keeps_zeroes),
                                                SCENARIO(keeps_snapshots),
                                                SCENARIO(keeps_attributes),
                                                SCENARIO(keeps_guards),
                                                SCENARIO(runs_code),
                                                SCENARIO(keeps_stack),
                                                SCENARIO(keeps_library_data),
                                                SCENARIO(leaves_areas_to_the_program),
                                                SCENARIO(gives_disk_back),
                                                SCENARIO(reuses_disk_among_children),
                                                SCENARIO(unmaps_unchanged_files),
                                                SCENARIO(touches_at_random),
                                                SCENARIO(reads_into_swapped_memory),
                                                {0}};
    CHECK(argc == 3);
    arguments = argv;
    return run_scenario(scenarios, argc, argv);
}
