#include "shim/os/memory/memory.h"

#include "shim/os/os.h"

#include <stdatomic.h>

enum { LISTED_MOST = 256 };

static struct {
    _Atomic uintptr_t start; /* 0 while the place is free */
    _Atomic uintptr_t end;
} listed[LISTED_MOST];
static atomic_size_t count; /* the most that were ever listed at once */
static atomic_bool locks_future;

void own_memory_add(const void *start, size_t bytes)
{
    for (size_t i = 0; i < LISTED_MOST; i++) {
        if (listed[i].start != 0 ||
            !atomic_compare_exchange_strong(&listed[i].start, &(uintptr_t){0}, (uintptr_t)start))
            continue;
        listed[i].end = (uintptr_t)start + round_up(bytes, page_bytes());
        for (size_t seen = count; seen <= i && !atomic_compare_exchange_weak(&count, &seen, i + 1);)
            ;
        return;
    }
}

void own_memory_forget(const void *start, size_t bytes)
{
    for (size_t i = 0; i < count; i++) {
        uintptr_t end = listed[i].end;
        if ((uintptr_t)start < end && listed[i].start < add_u64((uintptr_t)start, bytes) &&
            atomic_compare_exchange_strong(&listed[i].end, &end, 0))
            listed[i].start = 0;
    }
}

struct address_range own_memory_after(uintptr_t address)
{
    struct address_range lowest = {(uintptr_t)__ehdr_start,
                                   round_up((uintptr_t)_end, page_bytes())};
    if (lowest.end <= address)
        lowest = (struct address_range){UINTPTR_MAX, UINTPTR_MAX};
    for (size_t i = 0; i < count; i++) {
        const struct address_range range = {listed[i].start, listed[i].end};
        if (range.start != 0 && range.end > address && range.start < lowest.start)
            lowest = range;
    }
    return lowest;
}

void future_memory_set_locked(bool is_locked)
{
    locks_future = is_locked;
}

bool future_memory_is_locked(void)
{
    return locks_future;
}
