/* Blocks are admitted to the heap because they can be swapped, and then an obstacle arrives. */
#include "pressure.h"

#include "../guest/product.h"

#include <dlfcn.h>
#include <glob.h>
#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { MOST_BLOCKS = 80 };

#define ALL_BYTES (160 * MIB)

static char *blocks[MOST_BLOCKS];
static size_t block_bytes;
static size_t count;

static void load_device_library(void)
{
    CHECK(dlopen(getenv("DEVICE_LIBRARY"), RTLD_NOW) != NULL);
}

static long ring_fd;

static void make_ring(void)
{
    ring_fd = syscall(SYS_io_uring_setup, 4, &(struct io_uring_params){0});
    need(ring_fd >= 0);
}

static void register_buffers(void)
{
    struct iovec buffers[MOST_BLOCKS];
    for (size_t i = 0; i < count; i++)
        buffers[i] = i % 4 ? (struct iovec){blocks[i] + 3 * MIB + 1, 100}
                           : (struct iovec){blocks[i], 2 * MIB};
    make_ring();
    CHECK(syscall(SYS_io_uring_register, ring_fd, IORING_REGISTER_BUFFERS, buffers, count) == 0);
}

static void change_user(void)
{
    need(getuid() == 0);
    CHECK(seteuid(65534) == 0 && setresuid(65534, 0, 0) == 0);
}

static void forbid_tracers(void)
{
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
}

static void load_raw_code(void)
{
    CHECK(dlopen(getenv("RAW_LIBRARY"), RTLD_NOW) != NULL);
}

static void fill_slowly(char *block, size_t bytes, uint64_t seed)
{
    for (size_t at = 0; at < bytes; at += MIB) {
        fill(block + at, MIB, seed + at);
        sleep_ms(2);
    }
}

static bool is_filled(char *block, size_t bytes, uint64_t seed)
{
    for (size_t at = 0; at < bytes; at += MIB)
        if (!holds(block + at, MIB, seed + at))
            return false;
    return true;
}

static bool all_are_filled(void)
{
    for (size_t i = 0; i < count; i++)
        if (!is_filled(blocks[i], block_bytes, i))
            return false;
    return true;
}

/* The first `used` bytes are written before the obstacle comes, and the rest after it. */
static void meet(void (*obstacle)(void), size_t bytes, size_t used_bytes)
{
    block_bytes = bytes;
    count = ALL_BYTES / bytes;
    for (size_t i = 0; i < count; i++) {
        blocks[i] = malloc(bytes);
        CHECK(!is_on_disk(blocks[i] + bytes / 2));
    }
    for (size_t i = 0; i < count; i++) {
        if (i == used_bytes / bytes)
            obstacle();
        fill_slowly(blocks[i], bytes, i);
    }
    CHECK(all_are_filled());
}

static void device_before_any_use(void)
{
    meet(load_device_library, 16 * MIB, 0);
}

static void device_after_swapping(void)
{
    meet(load_device_library, 16 * MIB, 96 * MIB);
}

static void device_with_many_blocks(void)
{
    meet(load_device_library, 2 * MIB, 0);
}

static bool keeps_pagemap_open(void)
{
    glob_t found = {0};
    CHECK(glob("/proc/self/fd/*", 0, NULL, &found) == 0);
    bool is_so = false;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[64] = "";
        is_so |= readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 &&
                 strstr(target, "/pagemap") != NULL;
    }
    globfree(&found);
    return is_so;
}

static void ring(void)
{
    meet(make_ring, 16 * MIB, 16 * MIB);
    CHECK(keeps_pagemap_open()); /* or the pager is too slow to hold the limit every time */
}

static void fixed_buffers(void)
{
    meet(register_buffers, 16 * MIB, 0);
}

static void other_user(void)
{
    meet(change_user, 16 * MIB, 0);
}

static void no_tracers(void)
{
    CHECK(getuid() != 0 || (setuid(65534) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0));
    meet(forbid_tracers, 16 * MIB, 0);
}

static void raw_code_after_swapping(void)
{
    meet(load_raw_code, 16 * MIB, 128 * MIB);
}

static void reuse_blocks(void)
{
    for (size_t i = 0; i + 1 < count; i++) {
        const size_t bytes = i % 2 ? block_bytes + MIB : block_bytes / 2;
        CHECK(bytes > 0);
        char *block = realloc(blocks[i], bytes);
        CHECK(is_filled(block, block_bytes / 2, i));
        free(block);
        blocks[i] = NULL;
        block = calloc(1, block_bytes);
        CHECK(is_zero(block, block_bytes));
        free(block);
    }
    CHECK(is_filled(blocks[count - 1], block_bytes, count - 1));
}

static void blocks_still_act_as_heap(void)
{
    struct product product = product_make(1000, 2000, 2, 1000);
    device_before_any_use();
    product_add(&product);
    CHECK(product_is_right(&product));
    product_free(&product);
    const pid_t child = fork();
    if (child == 0) {
        CHECK(all_are_filled());
        reuse_blocks();
        _exit(0);
    }
    CHECK(succeeds(child) && all_are_filled());
    reuse_blocks();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(device_before_any_use),
                                                SCENARIO(device_after_swapping),
                                                SCENARIO(device_with_many_blocks),
                                                SCENARIO(ring),
                                                SCENARIO(fixed_buffers),
                                                SCENARIO(other_user),
                                                SCENARIO(raw_code_after_swapping),
                                                SCENARIO(no_tracers),
                                                SCENARIO(blocks_still_act_as_heap),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
