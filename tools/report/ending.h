/* How a process ended, and what the evidence says of the cause. */
#ifndef SPILLWAY_REPORT_ENDING_H
#define SPILLWAY_REPORT_ENDING_H

#include "tools/report/reader.h"

enum ending_kind {
    ENDING_RUNNING,
    ENDING_EXITED,
    ENDING_REPLACED,
    ENDING_SIGNALLED, /* `spillway run` saw the signal */
    ENDING_VANISHED   /* it is gone, and never reached exit() */
};

enum memory_kill {
    MEMORY_KILL_UNKNOWN,
    MEMORY_KILL_NO,
    MEMORY_KILL_POSSIBLE, /* its cgroup has counted a kill, but perhaps a later one */
    MEMORY_KILL_YES
};

struct ending {
    enum ending_kind kind;
    enum memory_kill memory_kill;
    char words[96];     /* "was killed for memory" */
    char evidence[256]; /* a sentence, or empty */
    int signal;         /* 0 if there was none, or it is unknown */
};

struct ending ending_of(const struct record *record);
bool ending_is_abrupt(const struct record *record);

/* True if it was sent a signal that asks it to end, as a pool of workers does to its own. */
bool ending_was_asked_for(const struct record *record);

/* Keeps the cgroup's count in the file, since the cgroup may soon go. `signal` is 0 if unknown. */
void ending_store_exit_info(struct record *record, int signal);

#endif
