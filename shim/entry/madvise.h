/* What madvise() and syscall() share. */
#ifndef SPILLWAY_ENTRY_MADVISE_H
#define SPILLWAY_ENTRY_MADVISE_H

#include "shim/swap/as_anonymous.h"

/* Takes the program's advice on any memory. `call` passes on what is not for a pool. */
int program_madvise(range_call *call, void *start, size_t bytes, int advice);

#endif
