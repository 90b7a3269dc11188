/* How much memory may be resident before the program is paused, and what a pause aims for. */
#ifndef SPILLWAY_PLANNER_SWAP_BOUNDS_H
#define SPILLWAY_PLANNER_SWAP_BOUNDS_H

#include "planner/budget/budget.h"
#include "planner/common/durations.h"

#include <stdbool.h>

/* What the budget allows for all of RSS. */
struct capacity {
    uint64_t bytes;              /* or UNBOUNDED */
    uint64_t least_margin_bytes; /* the reserve, where that is for other people's growth */
    bool is_enforced;            /* by the kernel, which kills a process that passes it */
    uint64_t shared_bytes; /* of `bytes`, what counts for forked relatives, and needs no margin */
};

struct capacity capacity_of(const struct budget *budget);

/* Memory that could be swapped, but stays, because no program makes progress with less. */
uint64_t swap_floor_bytes(uint64_t capacity_bytes);

/* RSS above this calls for a pause. The margin follows the rate at which RSS has been growing. */
uint64_t swap_trigger_bytes(struct capacity capacity, uint64_t growth_bytes_per_ms);

/*
 * The same when `clean_bytes` of RSS are unchanged pages of swap files. The kernel would take those
 * before it killed the process, so they may fill the margin that an enforced limit adds.
 */
uint64_t swap_trigger_beside_bytes(struct capacity capacity, uint64_t growth_bytes_per_ms,
                                   uint64_t clean_bytes);

/* The most that is sure to stay resident under the option `limit`, however fast it is filled. */
uint64_t swap_resident_bytes(struct capacity capacity);

/* What that leaves for memory that can be swapped, beside `fixed_bytes` that can't be. */
uint64_t swap_room_bytes(struct capacity capacity, uint64_t fixed_bytes);

/* The most that a job may keep resident once it has stopped growing, if that is all of it. */
uint64_t swap_settled_bytes(struct capacity capacity);

/* The memory that can be swapped, as a call finds it. */
struct swappable_memory {
    uint64_t all_bytes;     /* resident or not, so that the answer does not follow the last pause */
    uint64_t operand_bytes; /* what the call needs resident */
    uint64_t buffer_bytes;  /* the BLAS's buffers, which the call is charged for anyway */
};

/* How much of it counts as held during the call. The rest gives way, down to the floor. */
uint64_t swap_held_in_call_bytes(uint64_t capacity_bytes, struct swappable_memory memory);

/* A pause goes at least this far below the trigger, so that the next does not come at once. */
uint64_t swap_batch_bytes(uint64_t capacity_bytes);

/*
 * Each pause begins with a survey, so a job that refills its batches quickly gets larger ones. It
 * ran for `run_ns` on the last batch, and a survey takes `survey_ns`.
 */
uint64_t swap_next_batch_bytes(uint64_t capacity_bytes, uint64_t last_bytes, uint64_t run_ns,
                               uint64_t survey_ns);

/* Unmapped pages of the swap files may fill the margin, since they need no pause to be dropped. */
uint64_t swap_cache_room_bytes(uint64_t capacity_bytes, uint64_t trigger_bytes);

struct brake_inputs {
    uint64_t capacity_bytes;
    uint64_t trigger_bytes;
    uint64_t resident_bytes;
    uint64_t unpinned_bytes; /* of RSS, in the pools */
    uint64_t probation_bytes;
    uint64_t backlog_bytes;
    bool is_enforced;
    bool
        is_holding; /* it lets go only with room to spare, so that it is not needed again at once */
};

/* What the pools' pager has to free before the program may go on. It is never more than it will. */
uint64_t swap_braking_bytes(const struct brake_inputs *inputs);

/* How long it is safe not to look, with this much room below the trigger. */
uint64_t swap_poll_ns(uint64_t room_bytes, uint64_t growth_bytes_per_ms);

/*
 * Bytes that have lately come back to the pools' window, and arrived in the program's memory. New
 * spilled data does not count, since more room would not spare it a trip to the disk.
 */
struct recent_traffic {
    uint64_t pool_bytes;
    uint64_t own_bytes;
};

/* The part of `room_bytes` that the program's own memory leaves to the pools' window. */
uint64_t swap_window_bytes(uint64_t room_bytes, uint64_t spilled_bytes,
                           struct recent_traffic traffic);

#endif
