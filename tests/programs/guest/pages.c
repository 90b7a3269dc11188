/* A program that treats the pages of a large block as any others. Each block exceeds the limit. */
#include "product.h"

#include <fcntl.h>
#include <linux/io_uring.h>
#include <linux/mempolicy.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define PAGE (4 * KIB)
#define BLOCK (48 * MIB)
/* It begins and ends inside chunks. */
#define PART_AT (3 * MIB + 2 * PAGE)
#define PART (6 * MIB + PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static void need(bool is_there)
{
    if (!is_there)
        exit(77);
}

static char *new_block(uint64_t seed)
{
    char *block = fill(valloc(BLOCK), BLOCK, seed);
    CHECK(is_placed_as_expected(block));
    return block;
}

/* Has the pager evict all that it takes to be its own. */
static void cause_eviction(void)
{
    free(new_block(9));
}

static bool child_succeeds(bool (*check)(char *), char *block)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(!check(block));
    return succeeds(child);
}

static bool is_mapped(char *page)
{
    return msync(page, PAGE, MS_ASYNC) == 0;
}

static void map_by_name(char *start)
{
    CHECK(mmap(start, PART, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == start);
}

static void map_by_number(char *start)
{
    CHECK(syscall(SYS_mmap, start, PART, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == (long)start);
}

static void map_by_moving(char *start)
{
    void *other = mmap(NULL, PART, READ_WRITE, ANONYMOUS, -1, 0);
    CHECK(mremap(other, PART, PART, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
}

static void map_into_hole(char *start)
{
    CHECK(munmap(start, PART) == 0 && mmap(start, PART, READ_WRITE, ANONYMOUS, -1, 0) == start);
}

static void map_segment(char *start)
{
    const int id = shmget(IPC_PRIVATE, PART, 0600);
    CHECK(shmat(id, start, SHM_REMAP) == start && shmctl(id, IPC_RMID, NULL) == 0);
}

static bool block_holds_2(char *block)
{
    return holds(block, BLOCK, 2);
}

static void mapped_over_keeps_its_data(void)
{
    void (*const ways[])(char *) = {map_by_name, map_by_number, map_by_moving, map_into_hole,
                                    map_segment};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        char *block = new_block(1);
        ways[i](block + PART_AT);
        CHECK(is_zero(block + PART_AT, PART) && holds(block, PART_AT, 1));
        fill(block, BLOCK, 2);
        cause_eviction();
        CHECK(block_holds_2(block) && child_succeeds(block_holds_2, block) && block_holds_2(block));
        free(block);
    }
}

static void advice_reaches_both_kinds_of_page(void)
{
    char *block = new_block(1);
    map_by_name(block + PART_AT);
    fill(block, BLOCK, 2);
    CHECK(madvise(block + MIB, BLOCK - MIB, MADV_DONTNEED) == 0);
    CHECK(holds(block, MIB, 2) && is_zero(block + MIB, BLOCK - MIB));
}

static void failed_mapping_changes_nothing(void)
{
    char *block = new_block(1);
    CHECK(mmap(block, PART, READ_WRITE, MAP_SHARED | MAP_FIXED, -1, 0) == MAP_FAILED);
    CHECK(errno == EBADF && munmap(block + 1, PART) == -1 && errno == EINVAL);
    CHECK(holds(block, BLOCK, 1) && madvise(block, PART, MADV_DONTNEED) == 0 &&
          is_zero(block, PART));
}

static void mapped_file_goes_with_its_block(void)
{
    const int fd = fileno(tmpfile());
    CHECK(ftruncate(fd, PART) == 0);
    for (uint64_t round = 1; round < 4; round++) {
        char *block = valloc(BLOCK);
        char *part = block + PART_AT;
        CHECK(mmap(part, PART, READ_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == part);
        fill(part, PART, round);
        free(block);
        char *next = calloc(1, BLOCK);
        CHECK(is_zero(next, BLOCK));
        free(fill(next, BLOCK, 7));
        CHECK(holds(mmap(NULL, PART, PROT_READ, MAP_SHARED, fd, 0), PART, round));
    }
}

/* Only under Spillway: glibc's free() would unmap the hole's new owner too. */
static void hole_stays_its_new_owners(void)
{
    char *block = new_block(1);
    char *part = opaque(block + PART_AT);
    map_into_hole(part);
    fill(part, PART, 2);
    free(block);
    cause_eviction();
    CHECK(holds(part, PART, 2));
}

/* Only under Spillway: the addresses after a block are its pool's, and no block's. */
static void mapping_beside_a_block_is_never_handed_out(void)
{
    char *part = new_block(1) + BLOCK + PART_AT;
    map_by_name(part);
    fill(part, PART, 2);
    cause_eviction();
    CHECK(holds(part, PART, 2));
}

static void pages_move_grow_and_shrink(void)
{
    char *block = new_block(1);
    char *tail = fill(block + BLOCK - PART, PART, 2);
    CHECK(mremap(tail, PART, 2 * PAGE, 0) == tail && !is_mapped(tail + 2 * PAGE));
    char *part = fill(block + PART_AT, PART, 3);
    char *moved = mremap(part, PART, 2 * PART, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED && moved != part && holds(tail, 2 * PAGE, 2));
    CHECK(holds(block, PART_AT, 1));
    cause_eviction();
    CHECK(holds(moved, PART, 3) && is_zero(moved + PART, PART));
}

static void product_uses_the_programs_mapping(void)
{
    struct product product = product_make(2000, 3000, 2, 2000);
    char *part = (char *)((uintptr_t)product.c / PAGE * PAGE) + PART_AT;
    void *saved = memcpy(mmap(NULL, PART, READ_WRITE, ANONYMOUS, -1, 0), part, PART);
    map_by_name(part);
    memcpy(part, saved, PART);
    product_add(&product);
    CHECK(product_is_right(&product));
}

static bool is_writable(char *page)
{
    return syscall(SYS_getcwd, page, PAGE) > 0;
}

static void protection_key_goes_with_its_block(void)
{
    const int key = pkey_alloc(0, PKEY_DISABLE_WRITE);
    need(key > 0);
    char *block = valloc(BLOCK);
    CHECK(pkey_mprotect(block + PART_AT, PART, READ_WRITE, key) == 0);
    CHECK(!is_writable(block + PART_AT));
    free(block);
    CHECK(is_writable((char *)valloc(BLOCK) + PART_AT));
}

static int policy_at(char *page)
{
    int mode = -1;
    need(syscall(SYS_get_mempolicy, &mode, NULL, 0, page, MPOL_F_ADDR) == 0);
    return mode;
}

static void numa_policy_goes_with_its_block(void)
{
    char *block = valloc(BLOCK);
    need(syscall(SYS_mbind, block + PART_AT, PART, MPOL_BIND, &(unsigned long){1}, 64, 0) == 0);
    CHECK(policy_at(block + PART_AT) == MPOL_BIND);
    free(block);
    CHECK(policy_at((char *)valloc(BLOCK) + PART_AT) == MPOL_DEFAULT);
}

static bool part_is_wiped(char *block)
{
    return holds(block, PART_AT, 1) && is_zero(block + PART_AT, PART);
}

static bool part_is_wiped_in_grandchild(char *block)
{
    return part_is_wiped(block) && fill(block, BLOCK, 1) && child_succeeds(part_is_wiped, block);
}

static bool block_holds_1(char *block)
{
    return holds(block, BLOCK, 1);
}

static void child_finds_wiped_pages_zero(void)
{
    char *block = new_block(1);
    CHECK(madvise(block + PART_AT, PART, MADV_WIPEONFORK) == 0);
    CHECK(child_succeeds(part_is_wiped_in_grandchild, block) && block_holds_1(block));
    CHECK(madvise(block + PART_AT, PART, MADV_KEEPONFORK) == 0);
    CHECK(child_succeeds(block_holds_1, block));
}

/* What the child maps in the gap is its own, and must survive the pager. */
static bool part_is_absent(char *block)
{
    char *part = block + PART_AT;
    if (is_mapped(part) || !holds(block, PART_AT, 1) || is_writable(block + BLOCK - PAGE))
        return false;
    CHECK(mmap(part, MIB, READ_WRITE, ANONYMOUS, -1, 0) == part);
    fill(part, MIB, 2);
    cause_eviction();
    return holds(part, MIB, 2);
}

static void child_has_gaps_and_protections(void)
{
    char *block = new_block(1);
    CHECK(madvise(block + PART_AT, PART, MADV_DONTFORK) == 0);
    CHECK(mprotect(block + BLOCK - PAGE, PAGE, PROT_READ) == 0);
    CHECK(child_succeeds(part_is_absent, block) && block_holds_1(block));
}

static void register_buffer(void)
{
    const long ring = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    need(ring >= 0);
    char *block = new_block(1);
    const struct iovec buffer = {block + PART_AT + 100, PART};
    CHECK(syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1) == 0);
    CHECK(block_holds_1(block) && !is_on_disk(buffer.iov_base));
    fill(block, BLOCK, 2);
    cause_eviction();
    CHECK(syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0) == 0);
    CHECK(block_holds_2(block) && madvise(block, BLOCK, MADV_DONTNEED) == 0 &&
          is_zero(block, BLOCK));
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void register_buffer_beside_a_thread(void)
{
    CHECK(pthread_create(&(pthread_t){0}, NULL, idle, NULL) == 0);
    register_buffer();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(mapped_over_keeps_its_data),
        SCENARIO(advice_reaches_both_kinds_of_page),
        SCENARIO(failed_mapping_changes_nothing),
        SCENARIO(mapped_file_goes_with_its_block),
        SCENARIO(hole_stays_its_new_owners),
        SCENARIO(mapping_beside_a_block_is_never_handed_out),
        SCENARIO(pages_move_grow_and_shrink),
        SCENARIO(product_uses_the_programs_mapping),
        SCENARIO(protection_key_goes_with_its_block),
        SCENARIO(numa_policy_goes_with_its_block),
        SCENARIO(child_finds_wiped_pages_zero),
        SCENARIO(child_has_gaps_and_protections),
        SCENARIO(register_buffer),
        SCENARIO(register_buffer_beside_a_thread),
        {0}};
    return run_scenario(scenarios, argc, argv);
}
