/* What the files of tools/calibrate share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_CALIBRATE_INTERNAL_H
#define SPILLWAY_CALIBRATE_INTERNAL_H

#include "planner/blocking/blocking.h"
#include "tools/calibrate/calibrate.h"

/* ---- disk.c ---- */
/* The bandwidth of the disk under a folder, and the cost of a request to it. */

/*
 * Writes an unlinked file past the page cache, for `seconds` or up to `most_bytes`, and reads it
 * back: whole, and then in small pieces. Returns 0 or an errno value.
 */
int disk_measure(const char *folder, uint64_t most_bytes, double seconds,
                 struct profile_disk *disk);

/* ---- products.c ---- */
/* Timed matrix products in a BLAS that is loaded for the purpose. */

/* Integers are passed as 64 bits, which a little-endian library of either width can read. */
typedef void gemm_function(const char *, const char *, const int64_t *, const int64_t *,
                           const int64_t *, const void *, const void *, const int64_t *,
                           const void *, const int64_t *, const void *, void *, const int64_t *,
                           size_t, size_t);

struct library {
    struct blas_identity identity;
    gemm_function *gemm[4]; /* in the order of ELEMENT_TYPES */
};

/* Explains a failure. */
bool library_load(const char *path, struct library *library);

/* Operands that are filled, and so resident. */
struct operands {
    struct profile_shape shape;
    gemm_function *gemm;
    char *a, *b, *c;
};

uint64_t operands_bytes(const struct profile_shape *shape);

/* False if there is no memory for them. */
bool operands_make(const struct library *library, const struct profile_shape *shape,
                   struct operands *operands);
void operands_free(struct operands *operands);

/* The whole product, in blocks of `width` columns. */
double operands_multiply_seconds(const struct operands *operands, uint64_t width);

/* ---- profile_writer.c ---- */
/* Writes a profile as JSON. Each function explains a failure. */

/* To be asked before measuring, so that a bad path does not cost a minute. */
bool profile_can_write(const char *path);

/* Replaces the file in one step: a job that starts meanwhile reads the old one or the new. */
bool profile_write(const struct profile *profile, const char *path);

/* ---- shapes.c ---- */
/* The shapes whose widths are worth measuring. */

#define SHAPES_MOST 12

/* With fewer there are no blocks to compare. */
#define SHAPE_FEWEST_COLUMNS 512

struct shapes {
    size_t count;
    struct preference list[SHAPES_MOST]; /* only `shape` and `source` are set */
    char blas_path[4096];                /* of the library that a record names, or empty */
    struct blas_identity blas;           /* as that job ran it; all zeroes if not known */
};

void shapes_built_in(struct shapes *shapes);

/* The products that took a job the most time. Explains a record that can't be read. */
bool shapes_from_records(char *const *paths, size_t count, struct shapes *shapes);

/* ---- widths.c ---- */
/* Finds the block width at which a product in memory is fastest. */

/* The seconds of one product in blocks of `width` columns. */
typedef double width_timer(uint64_t width, void *context);

struct width_choice {
    uint64_t columns; /* all of them, unless blocks were measurably faster */
    double speedup;   /* over the whole call */
};

struct width_choice widths_choose(uint64_t columns, width_timer *seconds_at, void *context);

#endif
