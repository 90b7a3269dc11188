/* Spilled memory for the test program. The malloc family is left to libc, or to ASan. */
#include "shim/alloc/internal.h"
#include "shim/entry/internal.h"
#include "shim/swap/obstacles/obstacles.h"
#include "tests/injector/events.h"
#include "tests/injector/wrap.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

WRAPS(placement_plan);
WRAPS(raw_code_allows_pool);

EXPORTED void *injector_allocate(size_t bytes);
EXPORTED void injector_free(void *start);

#define MOST_STRADDLING_BYTES (16 * MIB)

static _Thread_local bool must_spill;
static void *straddling; /* one allocation at a time */

struct placement __wrap_placement_plan(const struct budget *budget, uint64_t data_room_bytes,
                                       uint64_t request_bytes)
{
    struct placement placement = __real_placement_plan(budget, data_room_bytes, request_bytes);
    placement.fits_heap = placement.fits_heap && !must_spill;
    return placement;
}

/* ASan's runtime can fork by a raw call, though it never does here. */
bool __wrap_raw_code_allows_pool(void)
{
    return true;
}

/* A pool with ordinary memory on both sides, which is how static arrays are spilled. */
static char *static_pool(void)
{
    static char *pool;
    if (pool)
        return pool;
    const char *mapping = pages_map(3 * MOST_STRADDLING_BYTES + CHUNK_BYTES);
    pool = (char *)round_up((uintptr_t)mapping + MOST_STRADDLING_BYTES, CHUNK_BYTES);
    struct disk_search search;
    if (!mapping || !region_replace(pool, MOST_STRADDLING_BYTES, &search))
        errx(1, "there is no room for a static pool");
    return pool;
}

/* Some allocations lie across one end of that pool. */
static void *place(size_t bytes)
{
    if (straddling || bytes > MOST_STRADDLING_BYTES || seeded_hash(bytes) % 6 != 0)
        return allocate_large((struct request){.bytes = bytes});
    char *edge = static_pool() + seeded_hash(bytes + 1) % 2 * MOST_STRADDLING_BYTES;
    return straddling = edge - round_down(seeded_hash(bytes + 2) % bytes, sizeof(max_align_t));
}

void *injector_allocate(size_t bytes)
{
    const struct reentry_guard guard = reentry_guard_begin();
    must_spill = true;
    void *start = place(bytes);
    must_spill = false;
    reentry_guard_end(guard);
    return start;
}

void injector_free(void *start)
{
    if (start == straddling)
        straddling = NULL;
    else if (!release_if_large(start))
        errx(1, "%p is not an operand", start);
}

static void publish(const char *variable, uintptr_t address)
{
    char digits[32];
    (void)snprintf(digits, sizeof digits, "%jx", (uintmax_t)address);
    setenv(variable, digits, true);
}

/* The library hides its exports from a program that only tests for them, as ours has to. */
__attribute__((constructor)) static void publish_functions(void)
{
    publish("INJECTOR_ALLOCATE", (uintptr_t)injector_allocate);
    publish("INJECTOR_FREE", (uintptr_t)injector_free);
}
