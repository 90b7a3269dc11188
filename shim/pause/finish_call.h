/* What a thread does, on its own stack, to finish a system call that a pause has cut. */
#ifndef SPILLWAY_PAUSE_FINISH_CALL_H
#define SPILLWAY_PAUSE_FINISH_CALL_H

#include "shim/os/raw.h"

/* The assembly in cut_calls.c knows the layout of both. */
struct system_call {
    long number;
    long words[SYSCALL_WORDS];
};

struct call_result {
    long value;
    long was_cut; /* by a pause, and no signal handler has run */
};

/* Whether a call that returned `value` may have been cut. It reads none of the program's memory. */
bool call_may_be_cut(const struct system_call *call, long value);

/* Returns what the call would have, had it not been cut at `value`. It calls nothing in libc. */
long finish_call(const struct system_call *call, long value);

/* In cut_calls.c: makes a call, and learns whether another pause has cut it. */
struct call_result make_watched_call(const struct system_call *call);

#endif
