#include "shim/memory/allocations.h"

#include "planner/bytes.h"
#include "shim/system/pages.h"

#include <pthread.h>

enum { NODES_PER_SLAB = 256, PAGES_PER_QUESTION = 4096 };

/* Nodes are never unmapped, so a reader without the lock can always follow a stale link. */
struct allocation_node {
    const void *_Atomic start;
    struct allocation_node *_Atomic next;
    struct allocation allocation;
    uint64_t resident_prefix_bytes;
};

struct allocation_node *_Atomic allocation_buckets[1U << ALLOCATION_BUCKET_BITS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation_node *spare_nodes;
static atomic_uint removals; /* odd while one is under way */

void allocations_lock(void)
{
    pthread_mutex_lock(&lock);
}

void allocations_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* A removal can divert a reader into another chain, so a miss counts only if there was none. */
static bool surely_absent(const void *start)
{
    const unsigned before = removals;
    const struct allocation_node *node = allocation_buckets[allocation_bucket(start)];
    for (; node && removals == before; node = node->next)
        if (node->start == start)
            return false;
    return before % 2 == 0 && removals == before;
}

static struct allocation_node *_Atomic *link_to(const void *start)
{
    struct allocation_node *_Atomic *link = &allocation_buckets[allocation_bucket(start)];
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    return link;
}

bool allocations_find(const void *start, struct allocation *found)
{
    if (surely_absent(start))
        return false;
    allocations_lock();
    const struct allocation_node *node = *link_to(start);
    if (node)
        *found = node->allocation;
    allocations_unlock();
    return node != NULL;
}

static struct allocation_node *new_node(void)
{
    if (!spare_nodes) {
        spare_nodes = pages_map(NODES_PER_SLAB * sizeof *spare_nodes);
        for (size_t i = 0; spare_nodes && i + 1 < NODES_PER_SLAB; i++)
            spare_nodes[i].next = &spare_nodes[i + 1];
    }
    struct allocation_node *node = spare_nodes;
    if (node)
        spare_nodes = node->next;
    return node;
}

bool allocations_add(const struct allocation *allocation)
{
    allocations_lock();
    /* The address may be here already, if its last owner freed it behind our back. */
    struct allocation_node *_Atomic *link = link_to(allocation->start);
    struct allocation_node *node = *link;
    if (!node && (node = new_node()) != NULL) {
        node->start = allocation->start;
        node->next = NULL;
        *link = node;
    }
    if (node) {
        node->allocation = *allocation;
        node->resident_prefix_bytes = 0;
    }
    allocations_unlock();
    return node != NULL;
}

bool allocations_remove(const void *start, struct allocation *removed)
{
    if (surely_absent(start))
        return false;
    allocations_lock();
    struct allocation_node *_Atomic *link = link_to(start);
    struct allocation_node *node = *link;
    if (node) {
        *removed = node->allocation;
        removals++;
        *link = node->next;
        node->start = NULL;
        node->next = spare_nodes;
        spare_nodes = node;
        removals++;
    }
    allocations_unlock();
    return node != NULL;
}

static uint64_t promised_by(struct allocation_node *node)
{
    const size_t page = page_bytes();
    const uintptr_t start = round_up((uintptr_t)node->allocation.start, page);
    const uintptr_t end = (uintptr_t)node->allocation.start + node->allocation.bytes;
    uint64_t absent_pages = 0;
    for (uintptr_t at = start + node->resident_prefix_bytes; at + page <= end;) {
        unsigned char resident[PAGES_PER_QUESTION];
        const size_t pages = min_u64((end - at) / page, PAGES_PER_QUESTION);
        if (mincore((void *)at, pages * page, resident) != 0)
            return absent_pages * page + (end - at);
        for (size_t i = 0; i < pages; i++)
            absent_pages += !(resident[i] & 1U);
        at += pages * page;
        if (absent_pages == 0)
            node->resident_prefix_bytes = at - start;
    }
    return absent_pages * page;
}

struct heap_totals allocations_survey_heap(void)
{
    struct heap_totals totals = {0};
    allocations_lock();
    for (size_t bucket = 0; bucket < 1U << ALLOCATION_BUCKET_BITS; bucket++) {
        for (struct allocation_node *node = allocation_buckets[bucket]; node; node = node->next) {
            if (node->allocation.region.start)
                continue;
            totals.granted_bytes += node->allocation.bytes;
            totals.promised_bytes += promised_by(node);
        }
    }
    allocations_unlock();
    return totals;
}
