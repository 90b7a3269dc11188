/*
 * All that a planned call does outside its own state goes through its *back end*. The live one does
 * the work. That of `spillway plan` (tools/plan/dry_run.h) takes the same decision and the same
 * loops, and only counts. Its operands have addresses but no memory, so a routine may touch their
 * entries only in a kernel or inside `compute`.
 */
#ifndef SPILLWAY_BLAS_SCHEDULE_BACKEND_H
#define SPILLWAY_BLAS_SCHEDULE_BACKEND_H

#include "planner/blocking/tiles.h"
#include "shim/blas/schedule/stage.h"
#include "shim/blas/schedule/turns.h"
#include "shim/budget/leases.h"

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
    /* As in leases.h and turns.h. `make_room` evicts what the leases have displaced. */
    void (*decide)(lease_decision *decision, void *context);
    void (*wait_turn)(struct turn *turn, room_test *has_room, void *context);
    void (*set_lease)(struct lease *lease, uint64_t bytes, bool long_lived);
    void (*set_blas_part)(struct lease *lease, uint64_t bytes);
    void (*make_room)(void);

    /* Memory. `resize` and `map_sparse` are as in workspace.h. */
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
     * Between these, the call has no stage, lease or pins, and uses spilled operands where they
     * lie, so that the pager has the whole budget. A call that takes no more blocks needs no end.
     */
    void (*begin_paging)(struct call *call, uint64_t read_only_bytes, uint64_t updated_bytes);
    void (*end_paging)(struct call *call);

    /* Blocks of full columns, and the panels beside them, are merged until there are this many. */
    uint64_t most_parts;
    /* How many rounds of a loop `round` stands for, if `samples` of them would tell enough. */
    int64_t (*stride)(int64_t round, int64_t rounds, int64_t samples);

    /* As in explain.h. */
    void (*explain_block)(struct call *call, const struct width_plan *plan, uint64_t columns);
    void (*explain_tiling)(struct call *call, struct tiling tiling);
    void (*explain_shortage)(struct call *call, uint64_t least_bytes, const struct budget *budget);
};

extern const struct backend live_backend;

#endif
