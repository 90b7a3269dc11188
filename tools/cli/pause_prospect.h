/* Whether a program that is started here could be paused, as far as that is known beforehand. */
#ifndef SPILLWAY_CLI_PAUSE_PROSPECT_H
#define SPILLWAY_CLI_PAUSE_PROSPECT_H

#include "shim/record/record.h"

/* By the options and the processor. */
enum pause_obstacle pause_obstacle_foreseen(void);

/* The value of kernel.yama.ptrace_scope if it forbids a pause, and otherwise 0. */
int pause_forbidding_yama_scope(void);

#endif
