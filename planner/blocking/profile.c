#include "planner/blocking/blocking.h"

#include <stdbool.h>
#include <string.h>

struct machine profile_disk_speeds(const struct profile_disk *disk)
{
    if (!disk)
        return (struct machine){0};
    return (struct machine){.read_bytes_per_second = (double)disk->read_bytes_per_second,
                            .write_bytes_per_second = (double)disk->write_bytes_per_second,
                            .request_seconds = (double)disk->request_ns / (double)SECOND_NS};
}

enum profile_fit profile_fit(const struct profile *profile, const struct blas_identity *blas)
{
    const struct blas_identity *measured = &profile->blas;
    if (strcmp(measured->implementation, blas->implementation) != 0)
        return PROFILE_OTHER_IMPLEMENTATION;
    if (strcmp(measured->version, blas->version) != 0)
        return PROFILE_OTHER_VERSION;
    if (strcmp(measured->architecture, blas->architecture) != 0)
        return PROFILE_OTHER_ARCHITECTURE;
    if (strcmp(measured->threading, blas->threading) != 0)
        return PROFILE_OTHER_THREADING;
    return measured->threads == blas->threads ? PROFILE_APPLIES : PROFILE_OTHER_THREADS;
}

/* The larger over the smaller. */
static double factor_between(uint64_t a, uint64_t b)
{
    return (double)max_u64(a, b) / (double)max_u64(1, min_u64(a, b));
}

const struct preference *profile_nearest(const struct profile *profile,
                                         const struct profile_shape *shape)
{
    const struct preference *nearest = NULL;
    double least_distance = 0;
    for (size_t i = 0; i < profile->preference_count; i++) {
        const struct profile_shape *measured = &profile->preferences[i].shape;
        if (measured->type != shape->type || strcmp(measured->operation, shape->operation) != 0 ||
            strcmp(measured->layout, shape->layout) != 0)
            continue;
        const double rows = factor_between(measured->rows, shape->rows);
        const double inner = factor_between(measured->inner, shape->inner);
        const double columns = factor_between(measured->columns, shape->columns);
        const double distance = rows * inner * columns;
        const bool is_close = rows <= 2 && inner <= 2 && shape->columns >= measured->columns / 4;
        if (is_close && (!nearest || distance < least_distance)) {
            nearest = &profile->preferences[i];
            least_distance = distance;
        }
    }
    return nearest;
}
