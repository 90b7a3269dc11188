/* What `spillway plan` found, in words or as JSON. */
#ifndef SPILLWAY_PLAN_PLAN_OUTPUT_H
#define SPILLWAY_PLAN_PLAN_OUTPUT_H

#include "shim/os/proc/snapshot.h"
#include "tools/plan/forecast.h"

struct planned_call {
    char routine[16];
    struct call_description description;
    struct forecast forecast;
    uint64_t limit_to_fit_bytes;
    double seconds_in_memory; /* 0 if the host's speed is not known */
    double seconds;
    bool disk_is_assumed;
};

/* The pointers are NULL for what was not asked. */
struct plan_findings {
    struct budget budget;
    uint64_t swap_room_bytes; /* what stays resident of memory that can be swapped; 0 if none can */
    uint64_t data_room_bytes;
    const struct snapshot *snapshot;
    const struct width_plan *width;
    const struct planned_call *call;
};

void plan_print_text(const struct plan_findings *findings);

/* Exits with status 1 if the output can't be written. */
void plan_print_json(const struct plan_findings *findings);

#endif
