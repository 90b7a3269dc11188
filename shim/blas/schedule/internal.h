/* What the files of shim/blas/schedule share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_BLAS_SCHEDULE_INTERNAL_H
#define SPILLWAY_BLAS_SCHEDULE_INTERNAL_H

#include "shim/blas/schedule/schedule.h"

/* ---- stage.c ---- */

/* Room for a matrix of the call's own, shaped like `shape`. Its base is NULL if there is none. */
struct view stage_scratch(struct stage *stage, struct view shape);

/* ---- turns.c ---- */
/* All but turn_made_progress() run inside leases_decide(). schedule.h describes the queue. */

/*
 * Returns once it is this call's turn, and `has_room` has just been asked. The caller takes its
 * lease in the same decision. It then stays listed, which only a call that can be abandoned
 * may do (see interruptible_run()).
 */
void turn_wait(struct turn *turn, room_test *has_room, void *context);

/* Takes the call off the list, if it is there. */
void turn_end(struct turn *turn);

/* A lease has shrunk, so the first in the queue should look again. */
void turns_room_changed(void);

/* The call has finished a step. Takes no lock. */
void turn_made_progress(const struct turn *turn);

/* ---- call.c ---- */

/* Such as "dgemm". */
struct call_name {
    char text[16];
};

struct call_name call_name(const struct call *call);

/* The memory that it takes to pin the ranges. */
uint64_t footprint_bytes(const struct pin_range *ranges, unsigned count);

/* ---- admission.c ---- */

/*
 * Waits for room if other threads' calls have it. Then it leases what the whole call needs if that
 * is how it will run, and otherwise room for a first block. The call's `pinned` list has its
 * spilled operands, and is emptied unless they are to be pinned.
 */
enum outcome admit_call(struct call *call, const struct problem *problem);

/* For a blocked call on spilled operands that has released all: waits until it may go on. */
void admit_again(struct call *call);

/* ---- blocks.c ---- */

/* What the routine keeps in memory, with its narrowest block. It is 0 if it keeps nothing. */
uint64_t least_memory_bytes(const struct call *call, const struct problem *problem);

/* ---- cost.c ---- */

/* Sets the call's `cost` and `tuning`, from what the library is and from the profile. */
void cost_learn(struct call *call, const struct problem *problem);

/* ---- explain.c ---- */
/* What a planned call tells the user. */

/* Warns of a block that is over its budget. With the option `verbose`, logs each new width. */
void explain_block(struct call *call, const struct width_plan *plan, uint64_t columns);

/* Logs the tiling, with the option `verbose`. */
void explain_tiling(struct call *call, struct tiling tiling);

/* Warns that the call runs whole, since its budget is below the least that blocks take. */
void explain_shortage(struct call *call, uint64_t least_bytes, const struct budget *budget);

/* ---- interruption.c ---- */

/*
 * Makes exit() abandon the call before the program's exit handlers can free its operands. glibc
 * keeps 32 bytes for each call that asks, so only those that start transfers do.
 */
void interruption_watch_exit(void);

#endif
