#include "shim/alloc/alloc.h"

#include "shim/swap/maps/maps.h"

enum { RANGES_MOST = 4096 };

struct listing {
    struct keyed *ranges;
    size_t count;
};

static bool take_if_swapped(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct listing *listing = argument;
    if (swapped_file_of(mapping) >= 0 && (mapping->protection & PROT_WRITE))
        listing->ranges[listing->count++] = (struct keyed){mapping->start, mapping->end};
    return listing->count < RANGES_MOST;
}

void withdrawn_list_swapped(void)
{
    if (!anything_was_swapped())
        return;
    struct listing listing = {pages_map(RANGES_MOST * sizeof *listing.ranges), 0};
    if (listing.ranges && mappings_read(take_if_swapped, &listing) && listing.count < RANGES_MOST)
        swapped_ranges_set(listing.ranges, listing.count);
    pages_unmap(listing.ranges, RANGES_MOST * sizeof *listing.ranges);
}

void withdrawn_free(void *pointer)
{
    struct allocation allocation;
    if (!allocation_table_remove(pointer, &allocation) || !allocation.region.start)
        heap.free(pointer);
}

void *withdrawn_realloc(void *pointer, size_t bytes)
{
    struct allocation allocation;
    if (!pointer)
        return heap.malloc(bytes);
    if (!allocation_table_find(pointer, &allocation) || !allocation.region.start) {
        allocation_table_remove(pointer, &allocation);
        return anonymous_realloc(pointer, bytes);
    }
    const size_t usable_bytes = allocation_usable_bytes(pointer);
    if (bytes > 0 && bytes <= usable_bytes)
        return pointer;
    void *start = bytes > 0 ? heap.malloc(bytes) : NULL;
    if (start)
        memcpy(start, pointer, usable_bytes);
    if (start || bytes == 0)
        withdrawn_free(pointer);
    return start;
}

static bool may_be_in_file(const char *start, size_t bytes)
{
    return pool_touching(start, bytes) || may_be_swapped(start, bytes);
}

int withdrawn_madvise(range_call *call, void *start, size_t bytes, int advice)
{
    if (advice == MADV_FREE && may_be_in_file(start, bytes))
        return 0; /* the kernel need not take it either */
    const int result = call(start, bytes, advice);
    if (result != 0 || (advice != MADV_DONTNEED && advice != ADVICE_DONTNEED_LOCKED) ||
        !may_be_in_file(start, bytes))
        return result;
    for (char *page = start; page < (char *)start + bytes; page += page_bytes())
        if (may_be_in_file(page, 1) && !pages_all_zero(page, page_bytes()))
            memset(page, 0, page_bytes());
    return 0;
}

/* The kernel moves one mapping at a time. A range that it refuses is halved until it is in one. */
static void move_by_mappings(remap_call *call, char *start, size_t bytes, char *target)
{
    for (size_t done = 0, step = bytes; done < bytes;) {
        step = min_u64(step, bytes - done);
        const bool has_moved = call(start + done, step, step, MREMAP_MAYMOVE | MREMAP_FIXED,
                                    target + done) != MAP_FAILED;
        if (has_moved || step == page_bytes()) {
            done += step;
            step *= 2;
        } else {
            step = round_up(step / 2, page_bytes());
        }
    }
}

/* Memory that was swapped once is in several mappings, though the program takes it for one. */
void *withdrawn_mremap(remap_call *call, struct remapping asked)
{
    const int saved_errno = errno;
    const size_t page = page_bytes();
    if (asked.new_bytes > asked.bytes && may_be_swapped(asked.start, asked.bytes)) {
        errno = ENOMEM; /* it would grow into other data's part of the file */
        return MAP_FAILED;
    }
    char *moved = call(asked.start, asked.bytes, asked.new_bytes, asked.flags, asked.target);
    if (moved != MAP_FAILED || errno != EFAULT || !anything_was_swapped() || asked.bytes <= page)
        return moved;
    if (!(asked.flags & MREMAP_MAYMOVE)) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    /* The first page can't grow where it is, so it moves, and makes room for the others. */
    moved = call(asked.start, page, asked.new_bytes, asked.flags, asked.target);
    if (moved == MAP_FAILED)
        return moved;
    move_by_mappings(call, (char *)asked.start + page,
                     round_up(min_u64(asked.bytes, asked.new_bytes), page) - page, moved + page);
    errno = saved_errno;
    return moved;
}
