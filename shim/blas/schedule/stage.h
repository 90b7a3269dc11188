/*
 * Brings parts of staged operands into workspace, and takes results back. A view that is not
 * staged is used where it lies, and so is one for which no workspace can be had. Routines ask
 * through resident.h.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_STAGE_H
#define SPILLWAY_BLAS_SCHEDULE_STAGE_H

#include "planner/blocking/padding.h"
#include "shim/blas/matrix/view.h"
#include "shim/transfer/mover.h"

struct slot {
    struct workspace space;
    struct view source; /* empty if the slot holds nothing */
    struct view local;
    enum padding_unit padding; /* of `local` */
    uint64_t ticket;           /* of its last transfer */
    bool oversized;            /* by the present plan; it is shrunk when next used */
};

/* Two slots that take turns, so that one fills while the BLAS reads the other. */
struct stream {
    struct slot slots[2];
};

enum { INPUT_SLOTS = 4, ALL_SLOTS = 7 };

/* With a back end and the rest all zeroes, it is closed. */
struct stage {
    const struct backend *backend;
    struct mover *mover;
    union {
        struct slot slots[ALL_SLOTS]; /* the inputs' come first */
        struct {
            struct stream left, right, result;
            struct slot scratch;
        };
    };
    struct workspace kept; /* for a matrix that stays resident, even while the stage is closed */
    struct view owned;     /* the call's result, if it has no padding that others might write */
    bool uses_mapping;     /* some view has had no workspace; it stays set until the call ends */
    /* For a back end that counts: how many more times each transfer would be made. */
    uint64_t block_repeats, panel_repeats;
    bool hides_panels; /* the block has enough arithmetic to outlast their loading */
    uint64_t read_bytes;
    uint64_t written_bytes;
};

/* The part of a block that is stored: all of it ('\0'), or one side of a diagonal ('L' or 'U'). */
struct triangle {
    char uplo;
    int64_t diagonal_row; /* where the diagonal crosses the first column that is stored */
};

/* Names what the next stores go to. Until then, they all take the way that suits any result. */
void stage_open(struct stage *stage, struct view result);

/* Waits for every store, and gives the workspace back. The stage can be used again. */
void stage_close(struct stage *stage);

/* Closes it, and opens it for another result. */
void stage_reopen(struct stage *stage, struct view result);

/*
 * The stage's part in the hooks of interruption.h. The first finishes the stores that have begun,
 * so that none lands later. With `is_still_written`, the library's threads may be at work in it.
 */
void stage_abandon(struct stage *stage, bool is_still_written);
void stage_before_fork(struct stage *stage);
void stage_after_fork(struct stage *stage, bool in_child);

/* The plan has shrunk. */
void stage_trim(struct stage *stage);

/*
 * Gives `source` a place in the slot, and starts loading it unless it will only be written.
 * The lease has to cover padded_bytes() for each column; streams use PADDING_TO_READ.
 */
void slot_begin(struct stage *stage, struct slot *slot, struct view source, bool loads,
                enum padding_unit padding);

/* The slot's view, once its transfers are done. */
struct view slot_wait(struct stage *stage, const struct slot *slot);

/* slot_begin() with no padding, and then slot_wait(). */
struct view slot_take(struct stage *stage, struct slot *slot, struct view source, bool loads);

/*
 * Starts copying some of the slot's columns back to its source; the others can still be worked on.
 * Later loads see the new contents.
 */
void slot_store(struct stage *stage, struct slot *slot, struct span columns, struct triangle part);

/* Room for a matrix of the call's own, shaped like `shape`. Its base is NULL if there is none. */
struct view stage_scratch(struct stage *stage, struct view shape);

/* Starts loading `wanted` unless the stream has it, keeping `next` if it can. */
struct slot *stream_fetch(struct stage *stage, struct stream *stream, struct view wanted,
                          struct view next);

/* A resident copy of `wanted`, valid until the next take. Starts on `next`, which may be empty. */
struct view stream_take(struct stage *stage, struct stream *stream, struct view wanted,
                        struct view next);

#endif
