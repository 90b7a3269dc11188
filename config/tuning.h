/* This host's profile, as the shim uses it. The file is read once, by tuning_load(). */
#ifndef SPILLWAY_CONFIG_TUNING_H
#define SPILLWAY_CONFIG_TUNING_H

#include "planner/blocking/profile.h"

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
    uint64_t flops_per_second;           /* 0 unless a profile matches */
    uint64_t preferred_columns;          /* 0 if none */
    uint64_t preferred_workspace_bytes;  /* UNBOUNDED if none */
    char note[96]; /* which preference applied, or why none did; empty without a profile */
};

/* May load libjansson: never call it under a lock. */
struct tuning tuning_for(const struct tuning_query *query);

/*
 * Before main, after settings_load(): reads the profile if there is one. A faulty one is explained
 * and exits with code 2. Loads libjansson, so never under a lock. Later calls do nothing.
 */
void tuning_load(void);

/* NULL if none was read. */
const struct profile *tuning_profile(void);

/* What was measured of the disk under `folder`, or NULL. */
const struct profile_disk *tuning_disk(const char *folder);

/* Bytes per second of the disk under `folder`, or 0 if it was not measured. */
uint64_t tuning_disk_bandwidth(const char *folder);

#endif
