/* What the files of shim/record/script share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_RECORD_SCRIPT_INTERNAL_H
#define SPILLWAY_RECORD_SCRIPT_INTERNAL_H

#include "shim/record/script/script.h"

/* Each interpreter has a finder, which gives an address in its code or NULL, and a reader. */
const void *python_find(void);
const void *r_find(void);

void python_read(struct script_stack *stack, bool by_package);
void r_read(struct script_stack *stack, bool by_package);

/* A walk gives up after this many calls, so that runaway recursion does not slow every sample. */
enum { MOST_SCRIPT_CALLS = 256 };

/* Adds a frame, if there is room. */
void script_stack_add(struct script_stack *stack, const char *function, const char *file,
                      int64_t line);

#endif
