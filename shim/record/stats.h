/* The stats at exit, and where they go. */
#ifndef SPILLWAY_RECORD_STATS_H
#define SPILLWAY_RECORD_STATS_H

#include <stdbool.h>

/* Before main: remembers which file stderr is. */
void stats_start(void);

/*
 * Keeps a copy of stderr, for a program that closes it before exit. Only a process that is likely
 * to earn a summary does, since the copy keeps a pipe open that a daemon would have let go.
 */
void stats_keep_stderr(void);

void stats_after_fork_in_child(void);

/* A warning that goes where the summary would. For one thread at a time. */
void stats_say(const char *words);

/* False if stats_write() would write nothing. It needs no record. */
bool stats_may_be_due(void);

/* Once, at the end. Safe in a signal handler. */
void stats_write(void);

#endif
