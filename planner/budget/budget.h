/*
 * How much memory a process may take, and how a limit is divided among processes. These are pure
 * functions, which make no system call and read no clock. The caller owns all state, and any thread
 * may call them.
 */
#ifndef SPILLWAY_PLANNER_BUDGET_BUDGET_H
#define SPILLWAY_PLANNER_BUDGET_BUDGET_H

#include <stddef.h>
#include <stdint.h>

/* ---- guard ---- */
/* The reserve policy: the one type that the options and the planner share. */

enum guard_kind { GUARD_BALANCED, GUARD_RELAXED, GUARD_STRICT, GUARD_SIZE, GUARD_OFF };

struct guard {
    enum guard_kind kind;
    uint64_t size_bytes; /* for GUARD_SIZE */
};

/* ---- budget.c ---- */
/* How much memory a call or an allocation may take, with every term kept as evidence. */

/* Records store it by value: append, never renumber. */
enum headroom_source {
    HEADROOM_UNKNOWN,
    HEADROOM_SYSTEM,
    HEADROOM_CGROUP,
    HEADROOM_LIMIT,
    HEADROOM_JOB_LIMIT
};

/* Records store it by value too. */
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

/*
 * Shared memory can't leave. If it takes nearly all of `limit` or `job_limit`, or more, no eviction
 * could keep that limit, and the rest of memory may have half as much beside it.
 */
uint64_t budget_limit_beside(uint64_t limit_bytes, uint64_t shared_memory_bytes);

struct budget budget_plan(const struct budget_inputs *inputs);
uint64_t budget_reserve(struct guard guard, uint64_t headroom_bytes);

const char *headroom_source_name(enum headroom_source source);
const char *constraint_name(enum constraint constraint);

/* ---- share.c ---- */

struct sharer {
    uint64_t kept_bytes;    /* held or promised: it can't give these back */
    uint64_t elastic_bytes; /* in use now, but given back when its share shrinks */
    uint64_t wanted_bytes;  /* the most that it could use in all; 0 if it has what it needs */
};

/*
 * What sharers[0] may have in all, of `total_bytes`. Those that want more are filled to one level,
 * from the poorest up, and what one can't use goes to the rest. Bytes that another still uses are
 * not handed out until it has given them back.
 */
uint64_t share_by_level(uint64_t total_bytes, const struct sharer *sharers, size_t count);

/*
 * The same, but a quarter of what nobody keeps is first split evenly among those that want more,
 * so that one whose heap is above the level still has a window for its spilled data.
 */
uint64_t share_with_window(uint64_t total_bytes, const struct sharer *sharers, size_t count);

#endif
