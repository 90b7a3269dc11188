/*
 * The helper is the program's child and its tracer, and these keep the program from stumbling on
 * it. They are for the program's own threads and signal handlers, and leave errno alone.
 */
#ifndef SPILLWAY_PAUSE_UNSEEN_H
#define SPILLWAY_PAUSE_UNSEEN_H

#include <stdbool.h>
#include <sys/types.h>

/* Before main: exec() ends a helper, but leaves it as a child of the next program. */
void unseen_collect_old_helpers(void);

/* Whether a wait for any child, with these options, would fail with ECHILD but for the helper. */
bool unseen_helper_is_only_child(int options);

enum tracer { TRACER_NONE, TRACER_HELPER, TRACER_OTHER };

/* Who traces a thread of any process. TRACER_HELPER stands for any process's helper. */
enum tracer unseen_tracer_of(pid_t tid);

#endif
