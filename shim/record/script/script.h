/*
 * Where the calling thread is in a Python or R script. shim/record asks from inside the
 * interpreter's own allocations, so this only reads: it makes no object, takes no lock and raises
 * no error.
 */
#ifndef SPILLWAY_RECORD_SCRIPT_SCRIPT_H
#define SPILLWAY_RECORD_SCRIPT_SCRIPT_H

#include "shim/record/format/format.h"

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

#endif
