/* What the files of shim/pause share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_PAUSE_INTERNAL_H
#define SPILLWAY_PAUSE_INTERNAL_H

#include "shim/pause/pause.h"

/* ---- helper.c ---- */

/* Whether this code is running in the helper. It makes no system call. */
bool helper_is_caller(void);

/*
 * For the helper itself. helper_stop() waits from the putting off until the allowing, since a
 * thread that was asked to stop would see its call interrupted if the helper went before arranging
 * its restart. False if helper_stop() is waiting already.
 */
bool helper_put_off_stop(void);
void helper_allow_stop(void);

/* For the helper itself: the thread that started it. */
pid_t helper_parent(void);

/* ---- listed_calls.c ---- */
/*
 * The system calls for which a plain repeat is not enough: those that count a timeout from their
 * start, and those that can return with part of their work done.
 */

/* The assembly in restart.c knows its layout, and that of `struct call_result`. */
struct system_call {
    long number;
    long words[SYSCALL_WORDS];
};

struct call_result {
    long value;
    long was_interrupted; /* by a pause, and no signal handler has run */
};

/* TIMEOUT_IN and TIMEOUT_OUT are a descriptor's own, for receiving and for sending. */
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

/* Whether a listed call that gave `value` may have been interrupted. It follows no pointer. */
bool call_may_be_interrupted(const struct system_call *call, long value);

/* ---- call_stamp.c ---- */

/*
 * When an interrupted call began, or else the present time. `call` is the copy that lies just below
 * the call's own stack, and `stamp_register` is what the register held.
 */
uint64_t call_start_ns(const struct system_call *call, uintptr_t stamp_register);

/* ---- finish_call.c ---- */
/* What a thread does, on its own stack, to finish a listed call that a pause has interrupted. */

/* The kernel's own results for a call that is to be restarted, which no program should see. */
enum { RESTART_IF_ALLOWED = -512, RESTART_UNLESS_HANDLED = -514 };

/* Returns what the call would have, had it not been interrupted at `value`. Uses no libc. */
long finish_call(const struct system_call *call, long value, uintptr_t stamp_register);

/* In restart.c: makes a listed call, and learns whether another pause has interrupted it. */
struct call_result make_watched_call(const struct system_call *call);

/* ---- finish_transfer.c ---- */
/*
 * Moving the rest of the bytes of a call that returned short.
 *
 * A call may also have ended by itself just as the pause came, and nothing tells the two apart. So
 * we go on only where the call had to, and never wait for more than it would have.
 */

/* How many bytes the call asks to move. */
uint64_t transfer_length(const struct system_call *call);

/* False if its flags or its descriptor's say that it must not wait. */
bool transfer_may_wait(const struct system_call *call);

/* Returns the total, which is `done` or more. */
long finish_transfer(const struct system_call *call, long done, uint64_t start_ns);

/* ---- helper_list.c ---- */

/* Memory of the helper's kind, outside any list. NULL if there is none to be had. */
void *helper_pages_map(size_t bytes);

/* ---- repeat_call.c ---- */
/* Waiting again after an interruption, for no longer than the call's timeout has left. */

/* The descriptor that a call waits on. */
struct channel {
    int fd;
    bool sends;
};

struct channel channel_of(const struct system_call *call);

/* 0 if the descriptor is no socket. */
int channel_option(struct channel channel, int name);

/* When a wait on a socket that began at `start_ns` times out; or UNBOUNDED. */
uint64_t channel_deadline_ns(struct channel channel, uint64_t start_ns);

/* 0 once it is ready, -EAGAIN at the deadline, or -EINTR after any signal handler. */
long channel_await(struct channel channel, uint64_t end_ns);

/* VMIN and VTIME. Both are 0 unless the descriptor is a terminal whose reads go by them. */
struct terminal_wait {
    uint64_t least_bytes;
    uint64_t gap_ns;
};

struct terminal_wait channel_terminal_wait(struct channel channel);

/* Repeats a call while it is interrupted with nothing done. Its timeout runs from `start_ns`. */
struct call_result repeat_call(struct system_call call, uint64_t start_ns);

/* ---- restart.c ---- */
/*
 * Stopping a thread wakes it from its system call. The kernel restarts most calls, but some fail
 * with EINTR, and a transfer that has begun returns short. We call those *interrupted*, and the
 * program must never see one.
 *
 * Any call that failed with EINTR is restarted, except close(). If it has a timeout, or has done
 * part of its work (a *listed* call), the thread is sent through a routine of ours, which finishes
 * the call and returns where it would have. Either way takes one change of registers, and no helper
 * afterwards.
 */

/* In the helper, for a thread that it traces and that has just stopped. False if refused. */
bool restart_arrange(pid_t tid);

#endif
