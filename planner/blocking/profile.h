/* What `spillway calibrate` measured on a host, and which part of it applies to a call. */
#ifndef SPILLWAY_PLANNER_PROFILE_H
#define SPILLWAY_PLANNER_PROFILE_H

#include "planner/blocking/blas_identity.h"
#include "planner/blocking/machine.h"
#include "planner/common/bytes.h"

#include <stddef.h>

#define PROFILE_FORMAT 1
#define PROFILE_MOST_DISKS 16
#define PROFILE_MOST_PREFERENCES 256

/* What a BLAS takes for itself when no profile says. */
#define DEFAULT_WORKSPACE_BYTES_PER_THREAD (2 * MIB)

struct profile_shape {
    char operation[8]; /* "gemm" */
    char type;         /* 's', 'd', 'c' or 'z' */
    char layout[5];    /* the routine's flags in order and upper case: "NT" */
    uint64_t rows;
    uint64_t inner;
    uint64_t columns;
};

struct preference {
    struct profile_shape shape;
    uint64_t preferred_columns; /* all of the shape's, if no block beat the whole call */
    uint64_t preferred_workspace_bytes;
    char source[64]; /* where the shape came from: "built-in", or "record" and a file's name */
};

struct profile_disk {
    char folder[1024];
    uint64_t read_bytes_per_second;
    uint64_t write_bytes_per_second;
    uint64_t request_ns; /* 0 if it was not measured */
};

/* What that says of the machine. A disk of NULL says nothing. */
struct machine profile_disk_speeds(const struct profile_disk *disk);

struct profile {
    struct blas_identity blas;
    uint64_t workspace_bytes_per_thread;
    uint64_t flops_per_second; /* of a large dgemm */
    size_t disk_count;
    size_t preference_count;
    struct profile_disk disks[PROFILE_MOST_DISKS];
    struct preference preferences[PROFILE_MOST_PREFERENCES];
};

enum profile_fit {
    PROFILE_APPLIES,
    PROFILE_OTHER_IMPLEMENTATION,
    PROFILE_OTHER_VERSION,
    PROFILE_OTHER_ARCHITECTURE,
    PROFILE_OTHER_THREADING,
    PROFILE_OTHER_THREADS
};

enum profile_fit profile_fit(const struct profile *profile, const struct blas_identity *blas);

/*
 * The nearest preference with the same operation, type and layout. NULL if none is close: within
 * a factor of 2 in rows and inner dimension, with at least a quarter of the columns. More columns
 * are no obstacle, since they only make more of the same blocks.
 */
const struct preference *profile_nearest(const struct profile *profile,
                                         const struct profile_shape *shape);

#endif
