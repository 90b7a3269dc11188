/*
 * Moves tiles between spill files and anonymous workspace, for blocked calls. A call owns its
 * workspace and its mover, and only the call's thread may use them. That thread must be inside the
 * pools' gate for as long as a transfer is in flight, which covers the mover's own thread too.
 */
#ifndef SPILLWAY_TRANSFER_TRANSFER_H
#define SPILLWAY_TRANSFER_TRANSFER_H

#include "planner/blocking/blocking.h"

#include <linux/aio_abi.h>

/* ---- batch_io.c ---- */
/* Many direct reads or writes in flight at once, through Linux's own asynchronous I/O. */

#define BATCH_MOST_REQUESTS 256

/* Starts as all zeroes, and serves one thread at a time. */
struct batch {
    aio_context_t context;
    size_t count;
    struct iocb requests[BATCH_MOST_REQUESTS];
};

enum batch_direction { BATCH_READ, BATCH_WRITE };

void batch_add(struct batch *batch, enum batch_direction direction, int fd, void *buffer,
               uint64_t bytes, uint64_t offset);

/*
 * Runs and empties the batch. False if any request fell short; none is in flight afterwards. The
 * requests can still be read until the next is added.
 */
bool batch_run(struct batch *batch);

/* Keeps the kernel's context for the next batch, as destroying one takes tens of milliseconds. */
void batch_close(struct batch *batch);

void batch_after_fork_in_child(void);

/* ---- workspace.c ---- */
/* Anonymous memory for a call's blocks and panels, paid for by its lease. */

/* All zeroes is an empty workspace. */
struct workspace {
    char *start; /* a multiple of the page size */
    size_t bytes;
    size_t untouched_bytes; /* of a sparse one; the budget counts the rest */
    bool is_shared;         /* since `ulimit -d` does not count shared mappings */
    char *childs_copy;      /* of a shared one, during a fork */
};

/* Makes it resident at this size, without keeping its contents. If it can't, it is left empty. */
bool workspace_resize(struct workspace *workspace, size_t bytes);
void workspace_release(struct workspace *workspace);

/* For an empty workspace that will be touched only in part. The budget hears of each such part. */
bool workspace_map_sparse(struct workspace *workspace, size_t bytes);
void workspace_note_touch(struct workspace *workspace, size_t bytes);

/* Gives back its memory, but never its addresses, to which some thread may yet write. */
void workspace_forsake(struct workspace *workspace);

/* A child gets only the workspace that is passed to both. No transfer may be in flight. */
void workspace_before_fork(struct workspace *workspace);
void workspace_after_fork(struct workspace *workspace, bool in_child);

/* ---- transfer.c ---- */
/*
 * Copies between spilled memory and workspace without mapping the spilled side, and so without
 * making it resident. A transfer can't fail: what the file won't do goes through the mapping.
 */

/* The most memory that transfers take, beyond their two ends. */
#define TRANSFER_OVERHEAD_BYTES (UINT64_C(2) << 20)

enum transfer_direction { TRANSFER_LOAD, TRANSFER_STORE };

/* Strip i covers only the bytes on one side of `edge_bytes + i * edge_step_bytes`. */
enum strip_extent { STRIPS_WHOLE, STRIPS_FROM_EDGE, STRIPS_TO_EDGE };

/*
 * Evenly spaced strips. If there are no gaps between them, `local` must have the same offset in
 * its page as `spilled`, and a load may overwrite the rest of its first and last pages.
 */
struct transfer {
    enum transfer_direction direction;
    char *spilled;
    char *local;
    uint64_t spilled_stride_bytes;
    uint64_t local_stride_bytes;
    uint64_t strip_bytes;
    uint64_t strips;
    /* If set, `local` has padded_stride_bytes(), and the rest of its units may be overwritten. */
    enum padding_unit padding;
    enum strip_extent extent;
    int64_t edge_bytes;
    int64_t edge_step_bytes; /* above 0 unless the strips are whole */
    /* Memory around the strips that nothing but this call's transfers touches; may be empty. */
    const char *owned;
    uint64_t owned_bytes;
    bool call_uses_mapping; /* its BLAS may be working on spilled memory meanwhile */
};

uint64_t transfer_bytes(const struct transfer *transfer);

/* ---- mover.c ---- */
/* Runs one call's transfers in order on a thread of its own, so that they overlap the BLAS. */

struct mover;

/* NULL if there is no memory for one. Its thread starts with the first transfer. */
struct mover *mover_create(void);

/* Returns a ticket, never 0. If no thread can be had, the transfer is done before it returns. */
uint64_t mover_submit(struct mover *mover, const struct transfer *transfer);

/*
 * Until that transfer, and so every earlier one, is done. UINT64_MAX waits for all. It takes no
 * lock, so a signal handler may interrupt it, and call mover_stop() or mover_destroy().
 */
void mover_wait(struct mover *mover, uint64_t ticket);

/* Finishes every transfer, and ends the thread. The next transfer starts another. */
void mover_stop(struct mover *mover);

/* Finishes every transfer first. */
void mover_destroy(struct mover *mover);

#endif
