/* How much memory a call or an allocation may take, with every term kept as evidence. */
#ifndef SPILLWAY_PLANNER_BUDGET_H
#define SPILLWAY_PLANNER_BUDGET_H

#include "planner/budget/guard.h"
#include "planner/common/bytes.h"

/* Records store these two enums by value: append, never renumber. */
enum headroom_source {
    HEADROOM_UNKNOWN,
    HEADROOM_SYSTEM,
    HEADROOM_CGROUP,
    HEADROOM_LIMIT,
    HEADROOM_JOB_LIMIT
};

enum constraint {
    CONSTRAINT_NONE,      /* nothing is known, or the guard is off */
    CONSTRAINT_AUTOMATIC, /* headroom less reserve, promises and leases */
    CONSTRAINT_WORKSPACE_CAP,
    CONSTRAINT_PROFILE,
    CONSTRAINT_BLOCK_COLUMNS, /* widths only: the option */
    CONSTRAINT_COLUMNS_LEFT,  /* widths only: the block takes all that remains */
    CONSTRAINT_EARLIER_BLOCK, /* widths only: within a pass they never grow */
    CONSTRAINT_ADDRESS_SPACE  /* RLIMIT_AS */
};

/* Bounds are UNBOUNDED when unknown or unset. */
struct budget_inputs {
    struct guard guard;
    uint64_t held_bytes; /* RSS less resident spill pages */
    uint64_t system_available_bytes;
    uint64_t cgroup_available_bytes;
    uint64_t limit_bytes;
    uint64_t job_available_bytes; /* this process's part of job_limit, less what it holds */
    uint64_t promised_bytes;
    uint64_t leased_bytes; /* to other calls */
    uint64_t workspace_cap_bytes;
    uint64_t profile_workspace_bytes;
    uint64_t address_room_bytes; /* what RLIMIT_AS leaves for workspace */
};

struct budget {
    struct budget_inputs inputs;
    uint64_t headroom_bytes; /* UNBOUNDED if nothing is known */
    uint64_t reserve_bytes;
    uint64_t automatic_bytes; /* UNBOUNDED if nothing is known or the guard is off */
    uint64_t selected_bytes;
    enum headroom_source source;
    enum constraint constraint;
};

/* Inputs with every bound unset and the balanced guard. */
struct budget_inputs budget_no_inputs(void);

/* Counts more memory as held, and so as no longer available. */
void budget_inputs_hold(struct budget_inputs *inputs, uint64_t bytes);

struct budget budget_plan(const struct budget_inputs *inputs);
uint64_t budget_reserve(struct guard guard, uint64_t headroom_bytes);

const char *headroom_source_name(enum headroom_source source);
const char *constraint_name(enum constraint constraint);

#endif
