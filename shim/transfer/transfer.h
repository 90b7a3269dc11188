/*
 * Copies between spilled memory and workspace without mapping the spilled side, and so without
 * making it resident. A transfer can't fail: what the file won't do goes through the mapping.
 */
#ifndef SPILLWAY_TRANSFER_TRANSFER_H
#define SPILLWAY_TRANSFER_TRANSFER_H

#include "planner/blocking/padding.h"
#include "shim/transfer/batch_io.h"
#include "shim/transfer/workspace.h"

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
    /* If set, `local` is laid out as padding.h says, and the rest of its units may be overwritten.
     */
    enum padding_unit padding;
    enum strip_extent extent;
    int64_t edge_bytes;
    int64_t edge_step_bytes; /* above 0 unless the strips are whole */
    /* Memory around the strips that nothing but this call's transfers touches; may be empty. */
    const char *owned;
    uint64_t owned_bytes;
    bool call_uses_mapping; /* its BLAS may be working on spilled memory meanwhile */
};

/* Starts as all zeroes, and serves one thread at a time. */
struct transfer_tools {
    struct workspace bounce;
    struct batch batch;
};

uint64_t transfer_bytes(const struct transfer *transfer);
void transfer_run(const struct transfer *transfer, struct transfer_tools *tools);
void transfer_tools_release(struct transfer_tools *tools);

#endif
