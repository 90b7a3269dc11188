/* What a thread does, on its own stack, to finish a listed call that a pause has interrupted. */
#ifndef SPILLWAY_PAUSE_FINISH_CALL_H
#define SPILLWAY_PAUSE_FINISH_CALL_H

#include "shim/pause/listed_calls.h"

/* The kernel's own results for a call that is to be restarted, which no program should see. */
enum { RESTART_IF_ALLOWED = -512, RESTART_UNLESS_HANDLED = -514 };

/* Returns what the call would have, had it not been interrupted at `value`. It calls nothing in
 * libc. */
long finish_call(const struct system_call *call, long value, uintptr_t stamp_register);

/* In restart.c: makes a listed call, and learns whether another pause has interrupted it. */
struct call_result make_watched_call(const struct system_call *call);

#endif
