/* This host's profile, as the shim uses it. The file is read when first needed. */
#ifndef SPILLWAY_SYSTEM_TUNING_H
#define SPILLWAY_SYSTEM_TUNING_H

#include "planner/blas_identity.h"

#include <stdbool.h>

struct tuning_query {
    const struct blas_identity *blas;
    const char *operation; /* "gemm" */
    char type;             /* 's', 'd', 'c' or 'z' */
    char layout[5];        /* the routine's flags in order and upper case: "NT", "LUNN" */
    uint64_t rows;
    uint64_t inner;
    uint64_t columns;
};

struct tuning {
    uint64_t workspace_bytes_per_thread; /* the default unless a profile matches */
    uint64_t preferred_columns;          /* 0 if none */
    uint64_t preferred_workspace_bytes;  /* UNBOUNDED if none */
    char note[96]; /* which preference applied, or why none did; empty without a profile */
};

/* May load libjansson: never call it under a lock. */
struct tuning tuning_for(const struct tuning_query *query);

/* Reads the profile if there is one, so that tuning_disk_bandwidth() can answer. As above. */
void tuning_load(void);

/* Bytes per second of the disk under `folder`, or 0 if it was not measured. */
uint64_t tuning_disk_bandwidth(const char *folder);

#endif
