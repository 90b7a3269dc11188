/*
 * Finds the line of a Python or R script that is running. It is called only by shim/record, on the
 * thread that allocates, and reads the interpreter's memory without changing it.
 */
#ifndef SPILLWAY_RECORD_SCRIPT_SCRIPT_H
#define SPILLWAY_RECORD_SCRIPT_SCRIPT_H

#include "shim/record/format/format.h"

/* ---- script.c ---- */
/*
 * Where the calling thread is in a Python or R script. This is asked from inside the interpreter's
 * own allocations, so it only reads: it makes no object, takes no lock and raises no error.
 */

/* Innermost first. Calls inside installed packages are left out, unless there are no others. */
struct script_stack {
    size_t count;
    struct stored_script_frame frames[RECORD_SCRIPT_DEPTH]; /* their hashes are not set */
};

/* Before main: looks for an interpreter that came with the program. */
void script_start(void);

/* An address in its code, or NULL if there is none that we know. */
const void *script_interpreter(void);

/*
 * The stack is empty if this thread is not running the interpreter just now, as when it has let go
 * of Python's lock. The exception is an allocation `by_package`: numpy lets go while it allocates
 * zeroes, and nobody else can change this thread's frames meanwhile.
 */
void script_read(struct script_stack *stack, bool by_package);

/* ---- interpreter ---- */
/* What the reader of each interpreter provides, and what they share. */

/* Each gives an address in the interpreter's code, or NULL. */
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
