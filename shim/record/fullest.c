#include "shim/record/internal.h"

/* Each name takes a walk through the page tables. */
enum { GROWTH_PART_FOR_NEW_NAME = 2 };

static _Atomic uint64_t named_bytes;

static void keep_if_fuller(struct stored_fullest *kept, const struct stored_fullest *now)
{
    const struct stored_fullest before = *kept;
    if (now->rss_bytes > before.rss_bytes) {
        *kept = *now;
        kept->time_ns = store_now_ns();
    }
    kept->wanted_bytes = max_u64(before.wanted_bytes, now->wanted_bytes);
    kept->largest_wanted_bytes = max_u64(before.largest_wanted_bytes, now->largest_wanted_bytes);
}

void record_fullness(const struct stored_fullest *own, const struct stored_fullest *job)
{
    if (!store_is_open())
        return;
    keep_if_fuller(&store.base->own_fullest, own);
    keep_if_fuller(&store.base->job_fullest, job);
}

bool record_wants_shared_memory_name(void)
{
    if (!store_is_open())
        return false;
    const uint64_t bytes = base_shared_memory_bytes(store.base);
    uint64_t known_bytes = named_bytes;
    return bytes >= NOTABLE_SHARED_BYTES &&
           bytes > known_bytes + known_bytes / GROWTH_PART_FOR_NEW_NAME &&
           atomic_compare_exchange_strong(&named_bytes, &known_bytes, bytes);
}

void record_shared_memory_name(const char *name)
{
    TEXT_COPY(store.base->shared_memory_name, name);
}
