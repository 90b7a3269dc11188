/*
 * The calling thread's stack. Other unwinders trust what they read, and take the loader's lock.
 * This one checks every read, takes none of the program's locks and never allocates. It stops where
 * it is in doubt, as at code that a JIT has written.
 */
#ifndef SPILLWAY_RECORD_UNWIND_H
#define SPILLWAY_RECORD_UNWIND_H

#include "shim/record/modules.h"

struct frame {
    uintptr_t pc, sp, fp;
};

/* The caller's own frame. Its callers can be found, from any stack, until it returns. */
struct frame unwind_here(void);

/* Return addresses outside our library, innermost first. Only the first can be in no module. */
size_t unwind_stack(struct module_walk *walk, struct frame frame, uint64_t *frames,
                    size_t capacity);

/* Whether the stack can be followed to its end, and has no signal's frame. It needs no record. */
bool unwind_rules_out_handler(void);

#endif
