#include "planner/paging/paging.h"

#define LEAST_STRETCH_NS (5 * SECOND_NS)
/* Scattered reads of a large heap may take hours to cover it even once. */
#define LONG_STRETCH_NS (7 * SECOND_NS)

enum { REPEATS = 3 };

static uint64_t read_back_bytes(struct activity from, struct activity to)
{
    return min_u64(sub_u64(to.disk_read_bytes, from.disk_read_bytes),
                   sub_u64(to.paged_bytes, from.paged_bytes));
}

static bool mostly_waits(struct activity from, struct activity to)
{
    return sub_u64(to.computing_ns, from.computing_ns) < (to.time_ns - from.time_ns) / 2;
}

bool thrashing_observe(struct thrashing *thrashing, struct activity now, uint64_t on_disk_bytes)
{
    /* Eviction comes in batches, so one look may see none of it. */
    const bool goes_on = thrashing->last.time_ns > 0 && mostly_waits(thrashing->last, now) &&
                         now.disk_read_bytes > thrashing->last.disk_read_bytes &&
                         read_back_bytes(thrashing->start, now) > 0;
    if (!goes_on)
        thrashing->start = now;
    thrashing->last = now;
    const uint64_t stretch_ns = now.time_ns - thrashing->start.time_ns;
    const uint64_t read_bytes = thrashing_read_bytes(thrashing);
    const bool reads_own_files =
        read_bytes < sub_u64(now.disk_read_bytes, thrashing->start.disk_read_bytes) / 2;
    return on_disk_bytes > 0 && stretch_ns >= LEAST_STRETCH_NS &&
           (read_bytes >= mul_u64(REPEATS, on_disk_bytes) ||
            (stretch_ns >= LONG_STRETCH_NS && !reads_own_files));
}

uint64_t thrashing_read_bytes(const struct thrashing *thrashing)
{
    return read_back_bytes(thrashing->start, thrashing->last);
}

/* A sweep is read ahead, so it waits at most once for each of the kernel's largest reads. */
enum access thrashing_access(const struct thrashing *thrashing)
{
    const uint64_t faults = sub_u64(thrashing->last.major_faults, thrashing->start.major_faults);
    const uint64_t bytes = sub_u64(thrashing->last.returned_bytes, thrashing->start.returned_bytes);
    return bytes < mul_u64(faults, 2 * FAULT_AROUND_BYTES) ? ACCESS_RANDOM : ACCESS_SWEEP;
}
