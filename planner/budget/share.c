#include "planner/budget/budget.h"

#include "planner/common/common.h"

struct split {
    uint64_t total_bytes;
    const struct sharer *sharers;
    size_t count;
    uint64_t window_bytes;
};

static uint64_t used_by(const struct sharer *sharer)
{
    return add_u64(sharer->kept_bytes, sharer->elastic_bytes);
}

static uint64_t part_at(const struct sharer *sharer, uint64_t window_bytes, uint64_t level_bytes)
{
    if (sharer->wanted_bytes == 0)
        return used_by(sharer);
    const uint64_t offered = max_u64(level_bytes, add_u64(sharer->kept_bytes, window_bytes));
    return max_u64(sharer->kept_bytes, min_u64(offered, sharer->wanted_bytes));
}

static uint64_t sum_at(const struct split *split, uint64_t level_bytes)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < split->count; i++)
        sum = add_u64(sum, part_at(&split->sharers[i], split->window_bytes, level_bytes));
    return sum;
}

static bool can_fill_to(uint64_t level_bytes, const void *context)
{
    const struct split *split = context;
    return sum_at(split, level_bytes) <= split->total_bytes;
}

static uint64_t first_share(const struct split *split)
{
    const uint64_t total_bytes = split->total_bytes;
    if (total_bytes == UNBOUNDED)
        return UNBOUNDED;
    uint64_t left_bytes = total_bytes;
    for (size_t i = 1; i < split->count; i++)
        left_bytes = sub_u64(left_bytes, used_by(&split->sharers[i]));
    const uint64_t level_bytes = bisect_last(0, total_bytes + 1, can_fill_to, split);
    return min_u64(left_bytes, part_at(&split->sharers[0], split->window_bytes, level_bytes));
}

uint64_t share_by_level(uint64_t total_bytes, const struct sharer *sharers, size_t count)
{
    return first_share(&(struct split){total_bytes, sharers, count, 0});
}

uint64_t share_with_window(uint64_t total_bytes, const struct sharer *sharers, size_t count)
{
    struct split split = {total_bytes, sharers, count, 0};
    uint64_t wanting = 0;
    for (size_t i = 0; i < count; i++)
        wanting += sharers[i].wanted_bytes != 0;
    if (wanting > 0)
        split.window_bytes = sub_u64(total_bytes, sum_at(&split, 0)) / 4 / wanting;
    return first_share(&split);
}
