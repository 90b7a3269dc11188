/* The shapes whose widths are worth measuring. */
#ifndef SPILLWAY_CALIBRATE_SHAPES_H
#define SPILLWAY_CALIBRATE_SHAPES_H

#include "planner/blocking/profile.h"

#include <stdbool.h>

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

#endif
