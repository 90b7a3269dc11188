/*
 * The kernel does not say how long an interrupted call had waited, so our wrappers of calls with a
 * timeout leave a *stamp* of the time on the stack.
 *
 * A stamp that was taken for another call's would end a wait early. So it is found through a
 * register that callees must preserve, and not a variable: longjmp() and exceptions then withdraw
 * it, and a signal handler's calls are too far down the stack to accept it.
 */
#ifndef SPILLWAY_PAUSE_CALL_STAMP_H
#define SPILLWAY_PAUSE_CALL_STAMP_H

#include "shim/pause/listed_calls.h"

typedef long timed_call(long a, long b, long c, long d, long e, long f);

/* `function` makes one system call, and `start_ns` is a local variable of the caller. */
long call_with_stamp(timed_call *function, const long words[SYSCALL_WORDS],
                     const uint64_t *start_ns);

/*
 * When an interrupted call began, or else the present time. `call` is the copy that lies just below
 * the call's own stack, and `stamp_register` is what the register held.
 */
uint64_t call_start_ns(const struct system_call *call, uintptr_t stamp_register);

#endif
