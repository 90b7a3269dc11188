/*
 * The system calls for which a plain repeat is not enough: those that count a timeout from their
 * start, and those that can return with part of their work done.
 */
#ifndef SPILLWAY_PAUSE_LISTED_CALLS_H
#define SPILLWAY_PAUSE_LISTED_CALLS_H

#include "shim/os/raw.h"

/* The assembly in restart.c knows the layout of both. */
struct system_call {
    long number;
    long words[SYSCALL_WORDS];
};

struct call_result {
    long value;
    long was_interrupted; /* by a pause, and no signal handler has run */
};

/* The last two are a descriptor's own, for receiving and for sending. */
enum timeout { TIMEOUT_NONE, TIMEOUT_MILLISECONDS, TIMEOUT_TIMESPEC, TIMEOUT_IN, TIMEOUT_OUT };

/* What the call's result counts. */
enum data {
    DATA_NONE,
    DATA_BUFFER,
    DATA_VECTOR,
    DATA_MESSAGE,
    DATA_MESSAGES,
    DATA_COPY, /* bytes that go from one descriptor to another */
    DATA_RANDOM,
    DATA_EVENTS,
    DATA_SUBMISSIONS
};

/* A call's first word is never its count, its flags or its offset, so 0 there stands for none. */
struct call_traits {
    long number;
    enum timeout timeout;
    int timeout_word; /* the timeout, or the descriptor that has it */
    enum data data;
    int count_word; /* how much is asked for, unless a list of buffers says that */
    int flags_word; /* the MSG_ flags */
    int offset_word;
};

/* NULL for a call that is not listed. */
const struct call_traits *call_traits_of(long number);

/* Whether a listed call that gave `value` may have been interrupted. It reads none of the program's
 * memory.
 */
bool call_may_be_interrupted(const struct system_call *call, long value);

#endif
