#include "config/internal.h"

#include "shim/os/os.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXIT_BAD_CONFIGURATION 2

static const struct profile *_Atomic loaded;

void tuning_load(void)
{
    static atomic_flag tried = ATOMIC_FLAG_INIT;
    static struct profile profile;
    const char *path = settings()->profile;
    if (!*path || loaded || atomic_flag_test_and_set(&tried))
        return;
    const int saved_errno = errno;
    struct complaint cause = {""};
    const enum profile_result result = profile_read(path, &profile, &cause);
    if (result == PROFILE_READ) {
        loaded = &profile;
    } else if (result == PROFILE_NO_READER) {
        message("the profile %s %s, and is not used.", SHOWN(path), cause.text);
    } else {
        message("the profile %s %s.\n"
                "  Fix: write a new one with spillway calibrate --output FILE, or unset profile.",
                SHOWN(path), cause.text);
        syscall(SYS_exit_group, EXIT_BAD_CONFIGURATION); /* the shim hooks exit() and _exit() */
    }
    errno = saved_errno;
}

const struct profile *tuning_profile(void)
{
    return loaded;
}

static void note_misfit(struct tuning *tuning, enum profile_fit fit,
                        const struct blas_identity *measured, const struct blas_identity *blas)
{
    const char *const differences[][3] = {
        [PROFILE_OTHER_IMPLEMENTATION] = {"the BLAS", measured->implementation,
                                          blas->implementation},
        [PROFILE_OTHER_VERSION] = {"BLAS version", measured->version, blas->version},
        [PROFILE_OTHER_ARCHITECTURE] = {"architecture", measured->architecture, blas->architecture},
        [PROFILE_OTHER_THREADING] = {"threading", measured->threading, blas->threading},
    };
    if (fit == PROFILE_OTHER_THREADS)
        snprintf(tuning->note, sizeof tuning->note,
                 "not used: it is for a BLAS thread count of %" PRIu32 ", not %" PRIu32,
                 measured->threads, blas->threads);
    else
        snprintf(tuning->note, sizeof tuning->note, "not used: it is for %s %s, not %s",
                 differences[fit][0], differences[fit][1], differences[fit][2]);
}

static void apply_nearest(struct tuning *tuning, const struct profile *profile,
                          const struct tuning_query *query)
{
    struct profile_shape shape = {
        .type = query->type, .rows = query->rows, .inner = query->inner, .columns = query->columns};
    snprintf(shape.operation, sizeof shape.operation, "%s", query->operation);
    snprintf(shape.layout, sizeof shape.layout, "%.4s", query->layout);
    const struct preference *nearest = profile_nearest(profile, &shape);
    char verdict[40] = "no measured shape is near";
    if (nearest && nearest->preferred_columns >= nearest->shape.columns) {
        snprintf(verdict, sizeof verdict, "whole calls, as measured for");
    } else if (nearest) {
        tuning->preferred_columns = nearest->preferred_columns;
        tuning->preferred_workspace_bytes = nearest->preferred_workspace_bytes;
        snprintf(verdict, sizeof verdict, "%" PRIu32 " columns, as measured for",
                 (uint32_t)min_u64(nearest->preferred_columns, UINT32_MAX));
    }
    const struct profile_shape *named = nearest ? &nearest->shape : &shape;
    snprintf(tuning->note, sizeof tuning->note, "%s %c%s %s %" PRIu32 "x%" PRIu32 "x%" PRIu32,
             verdict, named->type, named->operation, named->layout, (uint32_t)named->rows,
             (uint32_t)named->columns, (uint32_t)named->inner);
}

struct tuning tuning_for(const struct tuning_query *query)
{
    struct tuning tuning = {.workspace_bytes_per_thread = DEFAULT_WORKSPACE_BYTES_PER_THREAD,
                            .preferred_workspace_bytes = UNBOUNDED};
    tuning_load();
    const struct profile *profile = loaded;
    if (!profile) {
        if (*settings()->profile)
            snprintf(tuning.note, sizeof tuning.note, "not used: it could not be read");
        return tuning;
    }
    const enum profile_fit fit = profile_fit(profile, query->blas);
    if (fit == PROFILE_APPLIES) {
        tuning.workspace_bytes_per_thread = profile->workspace_bytes_per_thread;
        tuning.flops_per_second = profile->flops_per_second;
        apply_nearest(&tuning, profile, query);
    } else {
        note_misfit(&tuning, fit, &profile->blas, query->blas);
    }
    return tuning;
}

const struct profile_disk *tuning_disk(const char *folder)
{
    const struct profile *profile = loaded;
    const struct profile_disk *found = NULL;
    const int saved_errno = errno;
    struct stat wanted;
    const size_t count = profile && stat(folder, &wanted) == 0 ? profile->disk_count : 0;
    for (size_t i = 0; i < count && !found; i++) {
        struct stat measured;
        if (stat(profile->disks[i].folder, &measured) == 0 && measured.st_dev == wanted.st_dev)
            found = &profile->disks[i];
    }
    errno = saved_errno;
    return found;
}

/* Spilled data is written and read about as often, so this is the harmonic mean of the two. */
uint64_t tuning_disk_bandwidth(const char *folder)
{
    const struct profile_disk *disk = tuning_disk(folder);
    if (!disk)
        return 0;
    return (uint64_t)(2 / (1 / (double)disk->read_bytes_per_second +
                           1 / (double)disk->write_bytes_per_second));
}
