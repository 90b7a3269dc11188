/* What mprotect() and syscall() share. */
#ifndef SPILLWAY_ENTRY_MAPPINGS_H
#define SPILLWAY_ENTRY_MAPPINGS_H

#include "shim/swap/as_anonymous.h"

int program_mprotect(range_call *call, void *start, size_t bytes, int protection);

#endif
