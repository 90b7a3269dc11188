/*
 * Direct I/O moves whole units. If each column of a copy lies in its unit as it does in the file,
 * with a gap after it, the disk reaches it with no buffer between. That takes up to two units more.
 */
#ifndef SPILLWAY_PLANNER_PADDING_H
#define SPILLWAY_PLANNER_PADDING_H

#include "planner/common/bytes.h"

#include <stdbool.h>

enum padding_unit { PADDING_NONE = 0, PADDING_TO_READ = 512, PADDING_TO_WRITE = 4096 };

static inline uint64_t most_padding_bytes(enum padding_unit unit)
{
    return UINT64_C(2) * unit;
}

static inline bool is_worth_padding(uint64_t column_bytes, enum padding_unit unit)
{
    return unit != PADDING_NONE && column_bytes >= 8 * most_padding_bytes(unit);
}

/* The most that one column of a copy takes. */
static inline uint64_t padded_bytes(uint64_t column_bytes, enum padding_unit unit)
{
    return add_u64(column_bytes,
                   is_worth_padding(column_bytes, unit) ? most_padding_bytes(unit) : 0);
}

/* The stride of a padded copy, where the file has columns `stride_bytes` apart. */
static inline uint64_t padded_stride_bytes(uint64_t column_bytes, uint64_t stride_bytes,
                                           enum padding_unit unit)
{
    return column_bytes + unit + (stride_bytes - column_bytes) % unit;
}

#endif
