/* Allocations that failed, and which limit was to blame. */
#include "shim/record/internal.h"

/* To serve a small request, an allocator may ask the kernel for this much more. */
#define ALLOCATOR_STEP_BYTES (128 * MIB)

static void find_refuser(struct stored_refusal *refusal, bool has_tried_disk)
{
    struct snapshot snapshot;
    snapshot_take(&snapshot);
    const uint64_t data_room = bound_less(snapshot.data_limit_bytes, snapshot.data_used_bytes);
    const uint64_t address_room =
        bound_less(snapshot.address_limit_bytes, snapshot.address_used_bytes);
    refusal->refuser = has_tried_disk ? REFUSER_DISK : REFUSER_OTHER;
    refusal->limit_bytes = UNBOUNDED;
    if (min_u64(data_room, address_room) >= add_u64(refusal->bytes, ALLOCATOR_STEP_BYTES))
        return;
    /* The disk can get round the first of these limits, but not round the second. */
    const bool is_data = data_room < address_room && address_room >= refusal->bytes;
    refusal->refuser = is_data ? REFUSER_DATA_LIMIT : REFUSER_ADDRESS_LIMIT;
    refusal->limit_bytes = is_data ? snapshot.data_limit_bytes : snapshot.address_limit_bytes;
}

void record_refused(uint32_t site, uint64_t bytes, bool has_tried_disk)
{
    if (!store_is_open())
        return;
    struct stored_refusal refusal = {.time_ns = store_now_ns(), .bytes = bytes, .site = site};
    find_refuser(&refusal, has_tried_disk);
    store_lock();
    const uint64_t count = refusal.count = store.base->refusal.count;
    store.base->refusal = refusal;
    STORE_PUBLISH(store.base->refusal.count, count + 1);
    store_unlock();
    stats_keep_stderr();
}
