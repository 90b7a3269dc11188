/*
 * Stops and resumes the program's threads with ptrace, and hides that from the program. It holds no
 * policy: shim/swap decides when to pause. This folder owns the helper process. Pauses are made
 * there, and the rest runs in the program's process unless it says otherwise.
 */
#ifndef SPILLWAY_PAUSE_PAUSE_H
#define SPILLWAY_PAUSE_PAUSE_H

#include "shim/os/os.h"

#include <sys/types.h>

#define HELPER_NAME "spillway-pause"

/* ---- helper.c ---- */
/*
 * A thread can't trace its own process, so pauses are made by the *helper*: a second process that
 * shares our address space. It has its own descriptors, and the program's wait() does not see it.
 *
 * A stopped thread may hold any lock, and the helper has no thread-local variables of its own. So
 * what runs there takes no lock, allocates only with helper_list, and makes only RAW() calls.
 */

/*
 * Has a new helper call `run`. The caller is a thread of ours that blocks every signal, and the
 * helper dies with it. 0 or an errno value.
 */
int helper_start(void (*run)(void));

/* 0 if there is none. Collects one that has died, and continues one that was sent SIGSTOP. */
pid_t helper_pid(void);

/* Whether a child that a wait has just reported is the helper. */
bool helper_is(pid_t child);

/* Both are for any thread, and a signal handler. Waking ends a helper_sleep(). */
void helper_wake(void);
void helper_stop(void);

void helper_after_fork_in_child(void);

/* For the helper itself. */
pid_t helper_program(void);

/* In the helper, which has room for one such thread. It ends with the helper. */
bool helper_add_thread(int (*run)(void *unused));

/* In the helper. Also ends when a traced thread stops, and exits if the program has ended. */
void helper_sleep(uint64_t most_ns);

/* ---- pause.c ---- */
/* All of this runs in the helper. */

enum pause_scope {
    PAUSE_EVERY_THREAD,
    PAUSE_PROGRAM_THREADS, /* ours go on, so that they can catch up */
    PAUSE_PARENT           /* proves that a pause would work, and the program notices nothing */
};

enum pause_result {
    PAUSE_HOLDS,
    PAUSE_TIMED_OUT, /* a thread is in vfork(), say, or waits for a disk */
    PAUSE_REFUSED    /* by a debugger, seccomp, Yama or a change of user */
};

/* Once in each new helper. False if /proc does not show the program. */
bool pause_prepare(void);

/* Whatever the result, pause_end() has to follow. */
enum pause_result pause_begin(enum pause_scope scope, uint64_t most_ns);

/*
 * For CHECKs: whether the caller is the helper, in a pause that holds at least these threads.
 * PAUSE_EVERY_THREAD asks whether every thread is stopped now.
 */
bool pause_holds(enum pause_scope scope);

/* Lets our own threads go, and keeps the program's. */
void pause_end_for_ours(void);

/* Lets one thread go, and keeps the rest. */
void pause_end_for(pid_t tid);

/*
 * A thread that has not stopped yet can't be let go until it does. False if there is such a thread:
 * this must then be called again whenever helper_sleep() returns. If the helper has seized a task
 * that it can't detach, it exits here, which lets the task go.
 */
bool pause_end(void);

/* ---- call_stamp.c ---- */
/*
 * The kernel does not say how long an interrupted call had waited, so our wrappers of calls with a
 * timeout leave a *stamp* of the time on the stack.
 *
 * A stamp that was taken for another call's would end a wait early. So it is found through a
 * register that callees must preserve, and not a variable: longjmp() and exceptions then withdraw
 * it, and a signal handler's calls are too far down the stack to accept it.
 */

typedef long timed_call(long a, long b, long c, long d, long e, long f);

/* `function` makes one system call, and `start_ns` is a local variable of the caller. */
long call_with_stamp(timed_call *function, const long words[SYSCALL_WORDS],
                     const uint64_t *start_ns);

/* ---- helper_list.c ---- */
/* The helper's memory, for its own use. It is never swapped, and a forked child has none. */

/* An array that grows. All zeroes is an empty one. */
struct helper_list {
    void *items;
    size_t count;
    size_t capacity_bytes;
};

/* Makes room for `count` items in all. They may move. */
bool helper_list_reserve(struct helper_list *list, size_t count, size_t item_bytes);

/* False if the list can't grow. */
bool helper_list_add(struct helper_list *list, const void *item, size_t item_bytes);

/* ---- restart.c ---- */

/* Whether a system call that a pause interrupts can be restarted on this processor. */
bool restart_is_supported(void);

/* ---- unseen.c ---- */
/*
 * The helper is the program's child and its tracer, and these keep the program from stumbling on
 * it. They are for the program's own threads and signal handlers, and leave errno alone.
 */

/* Before main: exec() ends a helper, but leaves it as a child of the next program. */
void unseen_collect_old_helpers(void);

/* Whether a wait for any child, with these options, would fail with ECHILD but for the helper. */
bool unseen_helper_is_only_child(int options);

enum tracer { TRACER_NONE, TRACER_HELPER, TRACER_OTHER };

/* Who traces a thread of any process. TRACER_HELPER stands for any process's helper. */
enum tracer unseen_tracer_of(pid_t tid);

#endif
