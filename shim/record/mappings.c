#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"

#include <stdatomic.h>

/* Of arenas smaller than the interval, one in so many bytes is a sample, and stands for all. */
#define LEAST_INTERVAL_BYTES (128 * KIB)
#define MOST_INTERVAL_BYTES (16 * MIB)
/* One up to this size is taken to be in use at once, as an interpreter's arena is. */
#define ARENA_BYTES MIB
/* Asking the kernel about a larger one would hold up the timeline. */
#define LARGEST_BYTES (256 * GIB)

enum { MOST_MAPPINGS = 1 << 20, FIRST_CAPACITY = 1024, BRIEF_SAMPLES_PER_STEP = 64 };

struct mapping {
    uintptr_t start, end;
    uint64_t weight_bytes; /* what it counts for */
    uint64_t prefix_bytes; /* known to be in use; its whole size ends the surveys */
    uint32_t site;
};

/* By falling address, since that is the order in which the kernel hands them out. */
static struct {
    struct mapping *all;
    _Atomic size_t count;
    size_t capacity;
} table; /* guarded by the store's lock */

static _Thread_local struct {
    uint64_t unsampled_bytes;
    uint32_t brief_samples; /* in a row */
    uintptr_t last_sample;
} own;

/* The first mapping that starts below the address. */
static size_t first_below(uintptr_t address)
{
    size_t low = 0;
    for (size_t high = table.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (table.all[middle].start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool make_room(void)
{
    if (table.count < table.capacity)
        return true;
    const int saved_errno = errno;
    const size_t capacity = max_u64(FIRST_CAPACITY, 2 * table.capacity);
    struct mapping *all = capacity <= MOST_MAPPINGS ? pages_map(capacity * sizeof *all) : NULL;
    if (all && table.all) {
        memcpy(all, table.all, table.count * sizeof *all);
        pages_unmap(table.all, table.capacity * sizeof *all);
    }
    if (all) {
        table.all = all;
        table.capacity = capacity;
    }
    errno = saved_errno;
    return all != NULL;
}

static void insert(struct mapping mapping)
{
    if (!make_room())
        return;
    const size_t at = first_below(mapping.start);
    memmove(table.all + at + 1, table.all + at, (table.count++ - at) * sizeof mapping);
    table.all[at] = mapping;
    usage_estimate(mapping.site, (int64_t)mapping.weight_bytes);
}

static void keep_part(const struct mapping *whole, uintptr_t start, uintptr_t end)
{
    if (start >= end)
        return;
    const double share = (double)(end - start) / (double)(whole->end - whole->start);
    insert((struct mapping){
        start, end, (uint64_t)(share * (double)whole->weight_bytes),
        min_u64(sub_u64(whole->start + whole->prefix_bytes, start), end - start), whole->site});
}

static bool remove_range(uintptr_t start, uintptr_t end)
{
    bool has_removed = false;
    for (size_t at = 0; (at = first_below(end)) < table.count && table.all[at].end > start;) {
        const struct mapping whole = table.all[at];
        memmove(table.all + at, table.all + at + 1, (--table.count - at) * sizeof whole);
        usage_estimate(whole.site, -(int64_t)whole.weight_bytes);
        keep_part(&whole, end, whole.end);
        keep_part(&whole, whole.start, start);
        has_removed = true;
    }
    return has_removed;
}

bool mappings_forget(const void *start, size_t bytes)
{
    if (table.count == 0 || bytes == 0 || !store_is_ours() || store_is_locked_here() ||
        !signal_hold_await_fork())
        return false;
    store_lock();
    const bool has_removed =
        remove_range((uintptr_t)start, add_u64((uintptr_t)start, round_up(bytes, page_bytes())));
    store_unlock();
    return has_removed;
}

/* Samples that are unmapped at once tell nothing, so they become rarer, until one lives on. */
static uint64_t interval_bytes(void)
{
    return min_u64(LEAST_INTERVAL_BYTES * (1 + own.brief_samples / BRIEF_SAMPLES_PER_STEP),
                   MOST_INTERVAL_BYTES);
}

static void note_sample(uintptr_t start)
{
    const size_t at = first_below(own.last_sample + 1);
    const bool has_lived = at < table.count && table.all[at].start == own.last_sample;
    own.brief_samples = has_lived ? 0 : own.brief_samples + 1;
    own.last_sample = start;
    if (has_lived)
        own.unsampled_bytes %= LEAST_INTERVAL_BYTES;
}

void mappings_add(const void *start, size_t bytes, const void *caller)
{
    if (!store.wants_file || bytes > LARGEST_BYTES || !attribution_is_possible() ||
        !signal_hold_await_fork())
        return;
    bytes = round_up(bytes, page_bytes());
    struct mapping mapping = {(uintptr_t)start, (uintptr_t)start + bytes,
                              .weight_bytes = bytes <= ARENA_BYTES ? bytes : 0};
    if (bytes <= ARENA_BYTES && bytes < interval_bytes()) {
        if ((own.unsampled_bytes += bytes) < interval_bytes())
            return;
        own.unsampled_bytes -= interval_bytes();
        mapping.weight_bytes = interval_bytes();
        mapping.prefix_bytes = bytes;
    }
    mapping.site = attribution_site(SITE_MMAP, caller, bytes);
    if (mapping.site == 0)
        return;
    store_lock();
    remove_range(mapping.start, mapping.end); /* glibc unmaps without telling us */
    if (bytes <= ARENA_BYTES)
        note_sample(mapping.start);
    insert(mapping);
    store_unlock();
}

/* Copies the next mapping below the address that may have more in use than is known. */
static bool next_to_survey(uintptr_t below, struct mapping *found)
{
    store_lock();
    size_t at = first_below(below);
    while (at < table.count &&
           table.all[at].prefix_bytes == table.all[at].end - table.all[at].start)
        at++;
    const bool has_found = at < table.count;
    if (has_found)
        *found = table.all[at];
    store_unlock();
    return has_found;
}

void record_survey_mappings(use_test *is_in_use)
{
    for (struct mapping seen = {.start = UINTPTR_MAX}; next_to_survey(seen.start, &seen);) {
        const struct touched used = touched_survey((const char *)seen.start, seen.end - seen.start,
                                                   seen.prefix_bytes, is_in_use);
        store_lock();
        const size_t at = first_below(seen.start + 1);
        struct mapping *now = at < table.count ? &table.all[at] : NULL;
        if (now && now->start == seen.start && now->end == seen.end) {
            usage_correct_estimate(now->site, (int64_t)used.bytes - (int64_t)now->weight_bytes);
            now->weight_bytes = used.bytes;
            now->prefix_bytes = used.prefix_bytes;
        }
        store_unlock();
    }
}
