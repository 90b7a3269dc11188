/* A plan's arithmetic in words, with the values that were really used. Nothing here allocates. */
#ifndef SPILLWAY_BUDGET_BUDGET_TEXT_H
#define SPILLWAY_BUDGET_BUDGET_TEXT_H

#include "planner/blocking/width.h"
#include "shim/os/message.h"

/* "1.2 GiB usable = 1.9 GiB headroom (cgroup) - 243.2 MiB reserve - ...", with no newline. */
void describe_budget(struct text *text, const struct budget *budget);

/* The whole warning for a plan with a policy shortfall. `subject` is what it is for: "dgemm". */
void describe_shortfall(struct text *text, const char *subject, const struct width_plan *plan);

/* Why the block is no wider, to follow "limited by". */
const char *describe_constraint(enum constraint constraint);

#endif
