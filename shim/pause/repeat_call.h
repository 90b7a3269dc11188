/* Waiting again after an interruption, for no longer than the call's timeout has left. */
#ifndef SPILLWAY_PAUSE_REPEAT_CALL_H
#define SPILLWAY_PAUSE_REPEAT_CALL_H

#include "shim/pause/listed_calls.h"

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

/* Makes a call until it is not interrupted with nothing done. Its timeout counts from `start_ns`.
 */
struct call_result repeat_call(struct system_call call, uint64_t start_ns);

#endif
