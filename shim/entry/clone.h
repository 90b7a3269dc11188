/* What clone() and syscall() share. */
#ifndef SPILLWAY_ENTRY_CLONE_H
#define SPILLWAY_ENTRY_CLONE_H

#include "shim/os/raw.h"

#include <stdbool.h>

bool is_cloning_call(long number);

/*
 * Makes such a call, and sets its result. Or else it only prepares for the call and returns false:
 * the child will come back on another stack, or share this one, and the caller has to jump to it.
 */
bool cloning_syscall(long number, const long words[SYSCALL_WORDS], long *result);

#endif
