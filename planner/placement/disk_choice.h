/* Which disk a spilled allocation goes to. */
#ifndef SPILLWAY_PLANNER_DISK_CHOICE_H
#define SPILLWAY_PLANNER_DISK_CHOICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct disk_offer {
    bool is_usable;
    uint64_t room_bytes;
    uint64_t capacity_bytes;
    uint64_t bytes_per_second; /* 0 if not measured */
};

/* False if no usable disk has room. */
bool disk_offer_choose(const struct disk_offer *offers, size_t count, uint64_t request_bytes,
                       size_t *chosen);

#endif
