/* What `spillway run` says while its program runs, and when it ends. */
#ifndef SPILLWAY_REPORT_FOLLOW_H
#define SPILLWAY_REPORT_FOLLOW_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Before the program starts, and after the job is marked. `pattern` is the record's name as the
 * program will see it, {pid} and all, or "" if there is none. A temporary one is never named.
 * `folder` is the run's own, or "", and has to last until the end.
 */
struct follow *follow_begin(const char *pattern, bool is_temporary, const char *folder);

/* A few times a second, if stderr is a terminal: shows how far a long blocked call has come. */
void follow_tick(void *follow);

/* Clears the progress line, gives the job's summary or its verdict, and frees `follow`. */
void follow_end(struct follow *follow, pid_t child, int wait_status);

#endif
