/*
 * The queue for calls on spilled memory, for when several threads make them at once and the budget
 * can't pay for all. Without it each would take its smallest block, and together they would pass
 * the limit. Calls start in order of arrival, except that those in lockstep (see
 * shim/blas/loops/lockstep.h) go in order of address. All but turn_made_progress() run inside
 * leases_decide().
 *
 * A running call may itself be waiting for one in the queue: its library's worker threads can call
 * back into us. So if nothing has moved for a while, the first in the queue starts without room.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_TURNS_H
#define SPILLWAY_BLAS_SCHEDULE_TURNS_H

#include "shim/os/futex.h"
#include "shim/pager/pin.h"

/* One call's place, on its stack. It starts as all zeroes but for `result`. */
struct turn {
    struct pin_range result;
    struct turn *next;
    futex is_notified;
    uint64_t crossing;  /* which crossing of the matrix it is in, in lockstep; 0 if none */
    uintptr_t position; /* in that crossing */
    bool is_listed;
    bool is_waiting;
    bool is_forced; /* it started without room */
};

typedef bool room_test(void *context);

/*
 * Returns once it is this call's turn, and `has_room` has just been asked. The caller takes its
 * lease in the same decision. It then stays listed, which only a call that can be abandoned
 * may do (see interruption.h).
 */
void turn_wait(struct turn *turn, room_test *has_room, void *context);

/* The same for a call in lockstep, whose next block starts at `position`. */
void turn_wait_in_lockstep(struct turn *turn, const void *position, room_test *has_room,
                           void *context);

/* Takes the call off the list, if it is there. */
void turn_end(struct turn *turn);

/* A lease has shrunk, so the first in the queue should look again. */
void turns_room_changed(void);

/* Whether listed calls have results in the same columns, and together use much of those columns. */
bool turn_shares_columns(const struct turn *turn);

/* The call has finished a step. Takes no lock. */
void turn_made_progress(const struct turn *turn);

/* A child starts with an empty list. A call that goes on there takes its place again. */
void turns_after_fork_in_child(void);
void turn_renew_in_child(struct turn *turn);

#endif
