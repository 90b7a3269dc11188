/*
 * The memory of one planned call: when it may start, how wide its blocks are, and how a matrix
 * becomes resident. The calling thread owns the call, and only the queue of turns is shared. All
 * that a call takes is given back when it ends, even by a jump out of a signal handler.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_SCHEDULE_H
#define SPILLWAY_BLAS_SCHEDULE_SCHEDULE_H

#include "shim/blas/abi/abi.h"
#include "shim/budget/budget.h"
#include "shim/pager/pager.h"
#include "shim/transfer/transfer.h"

/* ---- stage.c ---- */
/*
 * Brings parts of staged operands into workspace, and takes results back. A view that is not
 * staged is used where it lies, and so is one for which no workspace can be had. Routines ask
 * through resident.c.
 */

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
 * The stage's part in `struct interruption_hooks`. stage_abandon() finishes the stores that have
 * begun, so that none lands later. With `is_still_written`, the library's threads may be at work.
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

/* Starts loading `wanted` unless the stream has it, keeping `next` if it can. */
struct slot *stream_fetch(struct stage *stage, struct stream *stream, struct view wanted,
                          struct view next);

/* A resident copy of `wanted`, valid until the next take. Starts on `next`, which may be empty. */
struct view stream_take(struct stage *stage, struct stream *stream, struct view wanted,
                        struct view next);

/* ---- turns.c ---- */
/*
 * The queue for calls on spilled memory, for when several threads make them at once and the budget
 * can't pay for all. Without it each would take its smallest block, and together they would pass
 * the limit. Calls start in order of arrival, except that those in lockstep (see
 * shim/blas/loops/internal.h) go in order of address. Every function of turns.c but
 * turn_made_progress() runs inside leases_decide().
 *
 * A running call may itself be waiting for one in the queue: its library's worker threads can call
 * back into us. So if nothing has moved for a while, the first in the queue starts without room.
 */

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

/* Waits as turn_wait() does, for a call in lockstep whose next block starts at `position`. */
void turn_wait_in_lockstep(struct turn *turn, const void *position, room_test *has_room,
                           void *context);

/* Whether listed calls have results in the same columns, and together use much of those columns. */
bool turn_shares_columns(const struct turn *turn);

/* A child starts with an empty list. A call that goes on there takes its place again. */
void turns_after_fork_in_child(void);
void turn_renew_in_child(struct turn *turn);

/* ---- backend ---- */
/*
 * All that a planned call does outside its own state goes through its *back end*. The live one does
 * the work. That of `spillway plan` (tools/plan/dry_run.c) takes the same decision and the same
 * loops, and only counts. Its operands have addresses but no memory, so a routine may touch their
 * entries only in a kernel or inside `compute`.
 */

struct call;

/* How a blocked call is partitioned. */
struct tiling {
    uint64_t rows;
    uint64_t columns;
    uint64_t panel_depth; /* of the panels that stream past a tile; 0 if none do */
    enum slicing slicing;
};

typedef void entry_work(struct call *call, struct view matrix, void *context);

struct backend {
    /* As budget_for_call(), outside a decision, and as lease_budget(), inside one. */
    struct budget (*budget)(const struct call *call, uint64_t wanted_bytes);
    struct budget (*budget_now)(const struct call *call);
    /* As leases_decide(), turn_wait() and lease_set(). `make_room` evicts what leases displace. */
    void (*decide)(lease_decision *decision, void *context);
    void (*wait_turn)(struct turn *turn, room_test *has_room, void *context);
    void (*set_lease)(struct lease *lease, uint64_t bytes, bool long_lived);
    void (*set_blas_part)(struct lease *lease, uint64_t bytes);
    void (*make_room)(void);

    /* Memory. `resize` and `map_sparse` are as workspace_resize() and workspace_map_sparse(). */
    void (*pin)(struct call *call, struct view matrix);
    bool (*resize)(struct workspace *workspace, size_t bytes);
    bool (*map_sparse)(struct workspace *workspace, size_t bytes);
    void *(*allocate)(struct call *call, uint64_t bytes, bool spills); /* or NULL */
    void (*release)(void *allocation);

    /* Transfers. `move` starts one, and may be used only if `can_move`. */
    bool (*can_move)(struct stage *stage);
    void (*move)(struct stage *stage, struct slot *slot, const struct transfer *transfer);

    /* Runs work on entries, or skips it. So its results must start as the usual ones. */
    void (*compute)(struct call *call, entry_work *work, struct view matrix, void *context);
    /*
     * While it is paging, the call has no stage, lease or pins, and uses spilled operands where
     * they lie, so that the pager has the whole budget. A call that takes no more blocks needs no
     * end.
     */
    void (*begin_paging)(struct call *call, uint64_t read_only_bytes, uint64_t updated_bytes);
    void (*end_paging)(struct call *call);

    /* Blocks of full columns, and the panels beside them, are merged until there are this many. */
    uint64_t most_parts;
    /* How many rounds of a loop `round` stands for, if `samples` of them would tell enough. */
    int64_t (*stride)(int64_t round, int64_t rounds, int64_t samples);

    /* As the functions of the same names in internal.h. */
    void (*explain_block)(struct call *call, const struct width_plan *plan, uint64_t columns);
    void (*explain_tiling)(struct call *call, struct tiling tiling);
    void (*explain_shortage)(struct call *call, uint64_t least_bytes, const struct budget *budget);
};

extern const struct backend live_backend;

/* ---- call.c ---- */
/* A call that is large enough to plan for: its lease, its blocks and its stage. */

enum { TEMPORARIES_MOST = 6 };

struct call {
    const struct backend *backend;
    const struct binding *binding;
    const struct element *element;
    bool wide_integers;
    struct blas_cost cost;
    struct tuning tuning;
    struct machine given_speeds; /* any that replace the profile's */
    /* The BLAS keeps its buffers, so a call needs only what it takes beyond earlier ones. */
    _Atomic uint64_t *blas_high_water_bytes;
    struct lease lease;
    struct turn turn;
    struct pin_range pinned[PROBLEM_OPERANDS];
    unsigned pinned_count;
    bool has_pins;      /* until it has been admitted, those are only what it would pin */
    bool pins_together; /* those were held at once for a whole call, and not one by one */
    uint64_t uses;      /* the memory that it has asked the swap to keep resident */
    struct stage stage;
    uint64_t pass_budget_bytes; /* when this pass began */
    uint64_t pass_columns;      /* its narrowest block; 0 before the first */
    struct product_tiles tiles; /* of the latest pass, if it is that of a product */
    bool has_told_tiling;
    uint64_t panel_bytes; /* for each panel of a streamed factor */
    uint64_t kept_bytes;  /* the part of `cost` that is for a kept matrix */
    /* What it has allocated, so that it can be given back wherever the call ends. */
    void *temporaries[TEMPORARIES_MOST];
    size_t temporary_count;
    void *heap_block;
    bool has_library_threads;
    struct call_mark *mark; /* NULL if the call is not recorded */
    struct call_detail detail;
    double flops;
    double flops_done;
};

/*
 * call_begin() decides between the whole call and blocks, and marks the operands that are staged.
 * For a whole call, they are resident on return. It and call_end() run inside interruptible_run().
 */
enum outcome call_begin(struct call *call, const struct binding *binding, struct problem *problem,
                        struct call_mark *mark);
void call_end(struct call *call, enum outcome outcome);

/* The call's part in the interruption hook `abandon`. It takes the place of call_end(). */
void call_abandon(struct call *call, enum outcome outcome, bool was_in_library);

/* The hooks `before_fork` and `after_fork`, for an owner whose first member is the call. */
void call_before_fork(void *owner);
void call_after_fork(void *owner, bool in_child);

/*
 * The steps of call_begin() that serve any back end. call_survey() lists the operands that are
 * staged and learns the library's costs, and call_admit() does that and then decides.
 */
void call_init(struct call *call, const struct backend *backend, const struct binding *binding,
               const struct problem *problem);
void call_survey(struct call *call, const struct problem *problem);
enum outcome call_admit(struct call *call, const struct problem *problem);

/* What the call may have, with `wanted_bytes` as in budget_for_call(). Not inside a decision. */
struct budget call_budget(const struct call *call, uint64_t wanted_bytes);

/* The view's bytes if it is staged, and otherwise none. */
struct pin_range range_of(struct view view);

/* The memory that it takes to pin range_of() the view. */
uint64_t footprint_of(struct view view);

/* Pins ranges that the lease covers, in a call that has no other pins. */
void call_pin_together(struct call *call, const struct pin_range *ranges, unsigned count);
void call_unpin_all(struct call *call);

/* Gives back its workspace, its lease and its place among the other calls too. */
void call_release_all(struct call *call);

/* Counts real arithmetic done, for those who watch the call's progress. */
void call_advance(struct call *call, uint64_t flops);

/* ---- admission.c ---- */
/* Whether a call runs whole or in blocks, and when it may start. */

/* What running whole takes, for a call whose `pinned` list has its spilled operands. */
struct width_request whole_call_request(struct call *call, const struct problem *problem);

/* ---- blocks.c ---- */
/* Partitions a call into column blocks, asking the planner again before each. */

/* What a block of full columns needs beside the BLAS's own workspace. */
struct block_needs {
    int64_t rows;
    uint64_t bytes_per_column;
    struct view factor; /* streamed past each block if it is staged */
    uint64_t pinned_bytes;
};

/* The needs of blocks of `matrix`, with `factor` beside them. */
struct block_needs block_needs_of(struct view matrix, struct view factor);

/*
 * Moves `block`, which starts as all zeroes, on to the next of `columns`; false after the last.
 * On return the lease covers the block, and the memory is free.
 */
bool next_block(struct call *call, const struct block_needs *needs, int64_t columns,
                struct span *block);

/* Whether the budget has room for `kept_bytes` beside the narrowest block of `matrix`. */
bool call_can_keep(const struct call *call, struct view matrix, uint64_t kept_bytes);

/* Closes the stage, and leases only what it takes for `matrix` to stream by. It counts no block. */
void lease_panels(struct call *call, struct view matrix);

/* The most blocks from one loop over next_block() that can start in its first `columns`. */
int64_t most_blocks(const struct call *call, int64_t columns);

/* The width to take for parts of `width` out of `total`, if the back end is to have few enough. */
int64_t merged_width(const struct call *call, int64_t width, int64_t total);

/* Whether the budget has doubled, or halved, since the pass began. */
bool pass_is_outdated(const struct call *call, const struct budget *budget);

/* Leases the widest block that the budget allows at this moment, and returns the width. */
int64_t lease_block(struct call *call, const struct estimate *estimate, int64_t columns_left,
                    int64_t least_columns);

/* Counts a block of `columns` for the record, and warns if it is over the budget of its plan. */
void note_block(struct call *call, struct width_plan *plan, uint64_t columns);

/* Has the tiling explained, if it is the call's first. */
void note_tiling(struct call *call, struct tiling tiling);

/* The widest panel of `matrix` that may stream past the present block. */
int64_t panel_width(const struct call *call, struct view matrix);

/* The widest panel, of at most `columns`, that block_columns allows. */
int64_t panel_columns_allowed(int64_t columns);

/* Of two matrices that stream past the same blocks, the one to size the panels for. */
static inline struct view taller_staged(struct view a, struct view b)
{
    return a.is_staged && (!b.is_staged || a.rows >= b.rows) ? a : b;
}

/* ---- cost.c ---- */
/* What a call costs on this host: the memory that its BLAS takes, and the machine's speeds. */

/* The speeds for a call on these views. Of several disks, the slowest counts. */
struct machine cost_machine(const struct call *call, const struct view *views, size_t count);

/* ---- explain.c ---- */

/* Why a call runs whole for want of `least_bytes`. `routine` is a name such as "dsyevr". */
void describe_shortage(struct text *text, const char *routine, uint64_t least_bytes,
                       const struct budget *budget);

/* ---- heap_operands.c ---- */
/* Operands that are not in a pool, and so may be resident, swapped, or partly each. */

/*
 * If they can't all be resident, marks the largest to be staged, so that they pass through the call
 * in blocks. Returns what the call needs resident of the memory that can be swapped, which is
 * `swappable_bytes` in all.
 */
uint64_t heap_operands_choose(struct problem *problem, struct capacity capacity,
                              uint64_t fixed_bytes, uint64_t swappable_bytes);

/*
 * Marks a real call's operands to be staged: those in a pool, and then as above by what the process
 * holds now, if it can swap. Those that stay are added to `uses`, as by swap_begin_use(). If
 * the result stays, other memory is swapped until there is room for it.
 */
uint64_t heap_operands_place(struct problem *problem, uint64_t *uses);

/* ---- interruption.c ---- */
/*
 * Lets the program's signal handlers do anything during a planned call: jump or throw out of it,
 * end the thread or the process, or fork.
 *
 * Our own code runs with signals held. They are let in, with the program's own mask, at *openings*:
 * while the library computes, and while we wait. That is nearly all of the time. So a handler is
 * not put off, a signal still goes to the thread that it would have gone to, and threads that the
 * library starts inherit the right mask. At an opening the call holds no lock, and all that it does
 * hold can be reached from its owner, whose hooks give it back.
 */

/* Each gets the owner, and runs under the re-entry guard with signals held. */
struct interruption_hooks {
    void (*run)(void *owner);
    /* `run` will never go on. If it was in the library, that one's other threads may. */
    void (*abandon)(void *owner, bool was_in_library);
    /* Around a fork that this thread makes at an opening. Parent and child may both go on. */
    void (*before_fork)(void *owner);
    void (*after_fork)(void *owner, bool in_child);
};

/* Calls `run`. The owner must be in the caller's frame, since deeper ones are lost in a jump. */
void interruptible_run(const struct interruption_hooks *hooks, void *owner);

enum opening { OPENING_NONE, OPENING_FOR_US, OPENING_FOR_LIBRARY };

/* Openings don't nest. Outside `run`, beginning or ending one does nothing. */
void opening_begin(enum opening kind);
void opening_end(void);

/* Inside `run`, code under a lifted guard counts as the program's own, and its memory may spill. */
void call_guard_lift(void);
void call_guard_restore(void);

/* Whether this thread may be inside a call. */
bool interruption_is_possible(void);

/* Before a jump that runs no cleanup handlers. Abandons the calls whose frames it gives up. */
void interruption_before_jump(uintptr_t stack_pointer);

/* Around fork(), each under the re-entry guard, with signals held and no lock. */
void interruptions_before_fork(void);
void interruptions_after_fork(bool in_child);

/* ---- resident.c ---- */
/* The one way for a routine to get a matrix, or part of one, into memory. */

/* What a matrix is wanted for, which decides where it is put and for how long. */
enum use {
    USE_UPDATE,    /* the block: it is loaded, and lasts until the next block */
    USE_OVERWRITE, /* the block, but not loaded, since every stored entry will be written first */
    USE_READ,      /* a second block beside it, which is never stored */
    USE_SCRATCH,   /* room of that shape until the stage closes, or a NULL base */
    USE_IN_PLACE,  /* pinned where it lies, until call_unpin_all() */
    USE_KEPT,      /* not loaded, and lasts while other blocks come and go, until kept_release() */
    USE_SPARSE     /* as kept, but only touched pages take memory; NULL if there are no addresses */
};

/*
 * A view of that shape which the BLAS may be given. The lease has to cover it already. But for
 * scratch, it is the matrix itself if that is not staged, or if no workspace can be had.
 */
struct view resident(struct call *call, struct view matrix, enum use use);

/* Start writing the block back: all of it, or a triangle. */
void block_store(struct call *call);
void block_store_triangle(struct call *call, struct triangle part);

/* Adds a kept `matrix` to every lease until its release, and leases for `source` to stream by. */
void kept_lease(struct call *call, struct view matrix, struct view source);

/* Closes the stage too. */
void kept_release(struct call *call);

/* The memory for a matrix of our own. Some complex gemvs read one entry past the end of a row. */
static inline uint64_t own_matrix_bytes(struct view shape)
{
    return add_u64(view_bytes(shape), view_column_bytes(shape));
}

/* ---- temporary.c ---- */
/*
 * A *temporary* is a matrix of the call's own that may be too large for memory. A small one is
 * allocated as the program's arrays are, and a large one is spilled.
 */

/*
 * It has the rows, columns and elements of `shape`, with no gaps. Its base is NULL if there is no
 * room for it anywhere.
 */
struct view temporary_take(struct call *call, struct view shape);

/* Releases all that the call has. It closes the stage first, since a transfer may be using one. */
void temporaries_release(struct call *call);

#endif
