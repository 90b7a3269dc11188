/* Which disk a spilled allocation goes to. */
#ifndef SPILLWAY_PLANNER_DISK_CHOICE_H
#define SPILLWAY_PLANNER_DISK_CHOICE_H

#include <stddef.h>
#include <stdint.h>

enum storage_kind { STORAGE_HOST, STORAGE_SPILL, STORAGE_DEVICE };

struct disk_offer {
    enum storage_kind kind;
    uint64_t room_bytes;
    uint64_t capacity_bytes;
    uint64_t bytes_per_second; /* 0 if not measured */
};

enum disk_choice { DISK_CHOSEN, DISK_NONE, DISK_NONE_WITH_ROOM };

enum disk_choice disk_offer_choose(const struct disk_offer *offers, size_t count,
                                   enum storage_kind kind, uint64_t request_bytes, size_t *chosen);

#endif
