/* The call that `spillway plan` is asked about, read from its words. */
#ifndef SPILLWAY_PLAN_PLAN_CALL_H
#define SPILLWAY_PLAN_PLAN_CALL_H

#include "shim/os/message.h"
#include "tools/cli/flags.h"
#include "tools/plan/plan_output.h"

/* The texts are NULL unless given. */
struct routine_flags {
    const char *transposes, *uplo, *side;
    bool accumulates;
};

/* Sets `routine` and `description` from a name and its sizes, or explains and exits. */
void plan_read_call(const struct usage *usage, const struct routine_flags *flags, char **words,
                    int count, struct planned_call *call);

/* A line for each routine, with its precisions and its sizes. */
void plan_list_routines(struct text *text);

#endif
