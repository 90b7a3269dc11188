/* What the files of tools/plan share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_PLAN_INTERNAL_H
#define SPILLWAY_PLAN_INTERNAL_H

#include "tools/cli/cli.h"
#include "tools/plan/plan.h"

/* ---- description.c ---- */

/* What a caller of the routine chooses. */
struct parameters {
    size_t size_count;
    size_t required_sizes; /* LAPACK's second size, or NRHS, may be left out */
    struct {
        char name[8];
        enum size_role role;
    } sizes[SIZE_ROLES];
    bool has_rhs; /* the last size counts right-hand sides */
    size_t transpose_count;
    bool has_uplo, has_side, has_beta;
};

struct parameters parameters_of(const struct catalogue_entry *entry);

/* Room for the numbers that the call gives back. */
struct cells {
    int64_t found; /* M, the count of eigenvalues, which a driver reads after it has set INFO */
    int64_t others;
};

/*
 * Reads the call as the shim would read a real one. The matrices have no padding, and each base
 * points at the matrix's name. Other pointers lead to `cells`. False if the routine refuses the
 * flags.
 */
bool description_read(const struct call_description *description, struct cells *cells,
                      struct problem *problem);

/* ---- dry_run.c ---- */
/*
 * A dry run takes a call through the real decision and the real blocked loops, on a back end that
 * only counts. So that it stays quick at any size, one round of a long loop stands for several, and
 * what that round moves is counted once for each of them.
 */

/* Its addresses lie above what a process can map, so a loop that touches an entry fails at once. */
#define DRY_OPERANDS_ADDRESS (UINT64_C(1) << 58)

/* Set `inputs` and `speeds`, and leave the rest zero. */
struct dry_run {
    struct call call;
    struct binding binding;
    struct budget_inputs inputs; /* they hold for the whole call */
    struct machine speeds;       /* as in struct conditions */
    struct traffic staged;
    struct traffic awaited; /* the part of it that no arithmetic hides */
    uint64_t pinned_bytes;  /* read where they lie */
    uint64_t paged_bytes;   /* read and written where they lie */
    uint64_t allocated_bytes;
    uint64_t unmet_bytes; /* the least that blocks take, if the call runs whole for want of it */
    _Atomic uint64_t blas_high_water_bytes;
    struct width_plan plan; /* of the first block */
    struct tiling tiling;   /* of the first block */
};

/* Makes `call` a fresh one, to a library with kernels that do nothing. It needs no end. */
void dry_run_start(struct dry_run *dry, struct binding binding, const struct problem *problem);

/* ---- plan_text.c and plan_json.c ---- */
/* What `spillway plan` found, in words or as JSON. */

struct planned_call {
    char routine[16];
    struct call_description description;
    struct forecast forecast;
    uint64_t limit_to_fit_bytes;
    double seconds_in_memory; /* 0 if the host's speed is not known */
    double seconds;
    bool disk_is_assumed;
};

/* The pointers are NULL for what was not asked. */
struct plan_findings {
    struct budget budget;
    uint64_t swap_room_bytes; /* what stays resident of memory that can be swapped; 0 if none can */
    uint64_t data_room_bytes;
    const struct snapshot *snapshot;
    const struct width_plan *width;
    const struct planned_call *call;
};

void plan_print_text(const struct plan_findings *findings);

/* Exits with status 1 if the output can't be written. */
void plan_print_json(const struct plan_findings *findings);

/* ---- plan_call.c ---- */
/* The call that `spillway plan` is asked about, read from its words. */

/* The texts are NULL unless given. */
struct routine_flags {
    const char *transposes, *uplo, *side;
    bool accumulates;
};

/* Sets `routine` and `description` from a name and its sizes, or explains and exits. */
void plan_read_call(const struct usage *usage, const struct routine_flags *flags, char **words,
                    int count, struct planned_call *call);

/* A line for each routine, with its precisions and its sizes. */
void plan_list_routines(struct text *text);

#endif
