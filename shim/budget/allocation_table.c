#include "shim/budget/internal.h"

#include "shim/os/threads/threads.h"

#include <pthread.h>

enum { NODES_PER_SLAB = 256 };

/* Nodes are never unmapped, so a reader without the lock can always follow a stale link. */
struct allocation_node {
    const void *_Atomic start;
    struct allocation_node *_Atomic next;
    struct allocation allocation;
    struct touched touched,
        used; /* apart, since surveys write them while the owner reads the rest */
};

struct allocation_node *_Atomic allocation_buckets[1U << ALLOCATION_BUCKET_BITS];

static struct lock lock = LOCK_INITIALIZER(LOCK_ALLOCATION_TABLE);
static struct allocation_node *free_nodes;
static _Atomic uint64_t granted_bytes;
static _Atomic uint64_t promised_bytes;
static atomic_uint removals; /* odd while one is under way */

void allocation_table_lock(void)
{
    lock_take(&lock);
}

void allocation_table_unlock(void)
{
    lock_release(&lock);
}

/* A removal can divert a reader into another chain, so a miss is `sure` only if there was none. */
static const struct allocation_node *look_up(const void *start, bool *sure)
{
    const unsigned before = removals;
    const struct allocation_node *node = allocation_buckets[allocation_bucket(start)];
    for (*sure = true; node && removals == before; node = node->next)
        if (node->start == start && start)
            return node;
    *sure = before % 2 == 0 && removals == before;
    return NULL;
}

static void count_in(const struct allocation_node *node)
{
    if (node->allocation.region.start)
        return;
    granted_bytes += node->allocation.bytes;
    promised_bytes += node->allocation.bytes - node->touched.bytes;
}

static void count_out(const struct allocation_node *node)
{
    if (node->allocation.region.start)
        return;
    granted_bytes -= node->allocation.bytes;
    promised_bytes -= node->allocation.bytes - node->touched.bytes;
}

static struct allocation_node *_Atomic *link_to(const void *start)
{
    struct allocation_node *_Atomic *link = &allocation_buckets[allocation_bucket(start)];
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    return link;
}

bool allocation_table_find(const void *start, struct allocation *found)
{
    bool sure = false;
    const struct allocation_node *node = look_up(start, &sure);
    if (!sure) {
        signal_hold_begin();
        allocation_table_lock();
        node = *link_to(start);
        allocation_table_unlock();
        signal_hold_end();
    }
    if (node)
        *found = node->allocation;
    return node != NULL;
}

static struct allocation_node *new_node(void)
{
    if (!free_nodes) {
        free_nodes = pages_map(NODES_PER_SLAB * sizeof *free_nodes);
        for (size_t i = 0; free_nodes && i + 1 < NODES_PER_SLAB; i++)
            free_nodes[i].next = &free_nodes[i + 1];
    }
    struct allocation_node *node = free_nodes;
    if (node)
        free_nodes = node->next;
    return node;
}

bool allocation_table_add(const struct allocation *allocation)
{
    allocation_table_lock();
    /* The address may be here already, if its last owner freed it behind our back. */
    struct allocation_node *_Atomic *link = link_to(allocation->start);
    struct allocation_node *node = *link;
    if (node) {
        count_out(node);
    } else if ((node = new_node()) != NULL) {
        node->start = allocation->start;
        node->next = NULL;
        *link = node;
    }
    if (node) {
        node->allocation = *allocation;
        node->allocation.touched = node->allocation.used = (struct touched){0};
        node->used = allocation->used;
        node->touched = allocation->touched;
        count_in(node);
    }
    allocation_table_unlock();
    return node != NULL;
}

bool allocation_table_remove(const void *start, struct allocation *removed)
{
    bool sure = false;
    if (!look_up(start, &sure) && sure)
        return false;
    allocation_table_lock();
    struct allocation_node *_Atomic *link = link_to(start);
    struct allocation_node *node = *link;
    if (node) {
        *removed = node->allocation;
        removed->touched = node->touched;
        removed->used = node->used;
        count_out(node);
        removals++;
        *link = node->next;
        node->start = NULL;
        node->next = free_nodes;
        free_nodes = node;
        removals++;
    }
    allocation_table_unlock();
    return node != NULL;
}

size_t allocation_table_unused(size_t bucket, struct allocation *found, size_t most)
{
    if (!atomic_load_explicit(&allocation_buckets[bucket], memory_order_relaxed))
        return 0;
    size_t count = 0;
    allocation_table_lock();
    for (const struct allocation_node *node = allocation_buckets[bucket]; node && count < most;
         node = node->next) {
        if (node->used.bytes < node->allocation.bytes) {
            found[count] = node->allocation;
            found[count++].used = node->used;
        }
    }
    allocation_table_unlock();
    return count;
}

struct touched allocation_table_note_use(const struct allocation *allocation, struct touched used)
{
    allocation_table_lock();
    struct allocation_node *node = *link_to(allocation->start);
    struct touched before = {0};
    if (node && node->allocation.bytes == allocation->bytes &&
        node->allocation.site == allocation->site) {
        before = node->used;
        node->used = (struct touched){max_u64(before.bytes, used.bytes), used.prefix_bytes};
        record_filled(allocation->site, node->used.bytes - before.bytes,
                      residence_of(&node->allocation));
    }
    allocation_table_unlock();
    return before;
}

void allocation_table_visit_heap(void (*visit)(const struct allocation *allocation, void *context),
                                 void *context)
{
    CHECK(lock_is_held(LOCK_ALLOCATION_TABLE));
    for (size_t bucket = 0; bucket < 1U << ALLOCATION_BUCKET_BITS; bucket++)
        for (struct allocation_node *node = allocation_buckets[bucket]; node; node = node->next)
            if (!node->allocation.region.start)
                visit(&node->allocation, context);
}

void allocation_table_note_overlay(const struct allocation *allocation)
{
    struct allocation_node *node = *link_to(allocation->start);
    CHECK(lock_is_held(LOCK_ALLOCATION_TABLE) && !node->allocation.region.start);
    const int64_t unused_bytes = (int64_t)(allocation->bytes - node->used.bytes);
    count_out(node);
    /* An owner that reads this with no lock goes by its start, so that comes last. */
    struct region region = allocation->region;
    region.start = NULL;
    node->allocation.region = region;
    __atomic_store_n(&node->allocation.region.start, allocation->region.start, __ATOMIC_RELEASE);
    record_released(allocation->site, allocation->bytes, RESIDENCE_HEAP);
    record_untouched(allocation->site, -unused_bytes, RESIDENCE_HEAP);
    record_untouched(allocation->site, unused_bytes, RESIDENCE_SPILL);
    record_allocated(allocation->site, allocation->bytes, RESIDENCE_SPILL);
}

struct heap_totals allocation_table_totals(void)
{
    return (struct heap_totals){granted_bytes, promised_bytes};
}

struct heap_totals allocation_table_survey(void)
{
    uint64_t all_promised_bytes = 0;
    allocation_table_lock();
    for (size_t bucket = 0; bucket < 1U << ALLOCATION_BUCKET_BITS; bucket++) {
        for (struct allocation_node *node = allocation_buckets[bucket]; node; node = node->next) {
            if (node->allocation.region.start)
                continue;
            node->touched = touched_survey(node->allocation.start, node->allocation.bytes,
                                           node->touched.prefix_bytes, NULL);
            all_promised_bytes += node->allocation.bytes - node->touched.bytes;
        }
    }
    promised_bytes = all_promised_bytes;
    const struct heap_totals totals = allocation_table_totals();
    allocation_table_unlock();
    return totals;
}
