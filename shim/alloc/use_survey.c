#include "shim/alloc/alloc.h"

#include "shim/swap/maps/maps.h"

#include <sys/mman.h>

#define LARGEST_GUARD_BYTES (64 * KIB)

enum { MOST_IN_BUCKET = 64 };
/* A kill may come at any moment, so growth by this part to a new peak is surveyed at once. */
enum { URGENT_GROWTH_PART = 8 };
#define LEAST_URGENT_BYTES (8 * MIB)

/* Asks the block's file. All counts as used once a fork has frozen it, since writes don't show. */
static struct touched used_on_disk(const struct allocation *allocation)
{
    struct touched used = {allocation->bytes, 0};
    pool_gate_enter(VISIT_BRIEF);
    const struct pool *pool = pool_touching(allocation->start, allocation->bytes);
    if (pool && pool_holds(allocation->start, allocation->bytes))
        used = spill_file_used(&pool->file, pool_offset(pool, allocation->start), allocation->bytes,
                               allocation->used.prefix_bytes);
    pool_gate_exit(VISIT_BRIEF);
    return used;
}

static void survey_allocations(void)
{
    for (size_t bucket = 0; bucket < 1U << ALLOCATION_BUCKET_BITS; bucket++) {
        struct allocation found[MOST_IN_BUCKET];
        const size_t count = allocation_table_unused(bucket, found, MOST_IN_BUCKET);
        for (const struct allocation *one = found; one < found + count; one++)
            allocation_table_note_use(
                one, one->region.start ? used_on_disk(one)
                                       : touched_survey(one->start, one->bytes,
                                                        one->used.prefix_bytes, may_be_swapped));
    }
}

static void survey_mappings(void)
{
    record_survey_mappings(may_be_swapped);
}

struct stack_search {
    uintptr_t guard_end;
    uint64_t used_bytes;
};

/* A thread's stack is anonymous memory that lies just above a few pages with no access. */
static bool count_if_stack(const struct mapping *mapping, const char *name, void *argument)
{
    (void)name;
    struct stack_search *search = argument;
    const uint64_t bytes = mapping->end - mapping->start;
    if (mapping->file.inode != 0)
        return true;
    if (mapping->protection == PROT_NONE && bytes <= LARGEST_GUARD_BYTES)
        search->guard_end = mapping->end;
    else if (mapping->start == search->guard_end && (mapping->protection & PROT_WRITE))
        search->used_bytes += touched_survey((const char *)mapping->start, bytes, 0, NULL).bytes;
    return true;
}

static void search_mappings(void *search)
{
    mappings_read(count_if_stack, search);
}

static void survey_stacks(void)
{
    struct stack_search search = {0};
    private_fd_run(search_mappings, &search);
    record_thread_stacks(search.used_bytes);
}

void use_survey_if_due(uint64_t anonymous_bytes)
{
    static struct pace allocations = {.rest_per_work = 50, .work_clock = CLOCK_THREAD_CPUTIME_ID};
    static struct pace mappings = {.rest_per_work = 200, .work_clock = CLOCK_THREAD_CPUTIME_ID};
    /* Another thread reads the mappings, so its cost shows only on the wall clock. */
    static struct pace stacks = {200, SECOND_NS / 10, .work_clock = CLOCK_MONOTONIC};
    static uint64_t peak_bytes;
    if (anonymous_bytes >
        peak_bytes + max_u64(peak_bytes / URGENT_GROWTH_PART, LEAST_URGENT_BYTES)) {
        peak_bytes = anonymous_bytes;
        allocations.next_ns = 0;
    }
    pace_run(&allocations, survey_allocations);
    pace_run(&mappings, survey_mappings);
    pace_run(&stacks, survey_stacks);
    shared_memory_name_if_due();
}
