/* Where faults may strike: inside blocked calls, and never on the governor's threads. */
#ifndef SPILLWAY_TESTS_INJECTOR_SCOPE_H
#define SPILLWAY_TESTS_INJECTOR_SCOPE_H

#include "shim/blas/schedule/schedule.h"
#include "shim/transfer/internal.h"

/* The blocked call that this thread is making, or NULL. */
const struct call *scope_call(void);

/* Whether this thread is finding out how to run a call. */
bool scope_is_deciding(void);

/* The tools of the transfer that this thread is running, or NULL. */
const struct transfer_tools *scope_transfer(void);

#endif
