/* A call that is large enough to plan for: its lease, its blocks and its stage. */
#ifndef SPILLWAY_BLAS_SCHEDULE_CALL_H
#define SPILLWAY_BLAS_SCHEDULE_CALL_H

#include "config/tuning.h"
#include "shim/blas/abi/binding.h"
#include "shim/blas/schedule/backend.h"
#include "shim/pager/pin.h"
#include "shim/record/record.h"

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

/* Such as "dgemm". */
struct call_name {
    char text[16];
};

struct call_name call_name(const struct call *call);

/*
 * Decides between the whole call and blocks, and marks the operands that are staged. For a whole
 * call, they are resident on return. Both run inside interruptible_run().
 */
enum outcome call_begin(struct call *call, const struct binding *binding, struct problem *problem,
                        struct call_mark *mark);
void call_end(struct call *call, enum outcome outcome);

/* The call's part in the hook `abandon` of interruption.h. It takes the place of call_end(). */
void call_abandon(struct call *call, enum outcome outcome, bool was_in_library);

/* The other hooks themselves, for an owner whose first member is the call. */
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

/* The memory that it takes to pin the ranges. */
uint64_t footprint_bytes(const struct pin_range *ranges, unsigned count);

/* The same for a view. */
uint64_t footprint_of(struct view view);

/* Pins ranges that the lease covers, in a call that has no other pins. */
void call_pin_together(struct call *call, const struct pin_range *ranges, unsigned count);
void call_unpin_all(struct call *call);

/* Gives back its workspace, its lease and its place among the other calls too. */
void call_release_all(struct call *call);

/* Counts real arithmetic done, for those who watch the call's progress. */
void call_advance(struct call *call, uint64_t flops);

#endif
