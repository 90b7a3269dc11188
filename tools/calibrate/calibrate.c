/* spillway calibrate: measures this host, and writes a profile. */
#include "tools/calibrate/internal.h"

#include "shim/loader/loader.h"
#include "shim/spill/spill.h"
#include "tools/cli/cli.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A shape may overrun its part of the time, up to this, rather than be skipped. */
#define LONGEST_CALL_SECONDS 0.5

struct effort {
    double speed_seconds;  /* of the dgemm that gives the flops */
    double widths_seconds; /* of one product of each shape, together */
    double disk_seconds;   /* of writing, over all disks */
    uint64_t disk_bytes;
};

struct calibration {
    struct effort effort;
    struct library library;
    struct profile profile;
    uint64_t memory_bytes; /* that operands may take */
    size_t step;
    size_t steps;
};

static void begin_step(struct calibration *calibration, const char *what)
{
    printf("[%zu/%zu] %s: ", ++calibration->step, calibration->steps, what);
    fflush(stdout);
}

/* A third, since a whole call may pack as much again as its operands hold. */
static uint64_t memory_for_operands(void)
{
    struct snapshot now;
    snapshot_take(&now);
    const uint64_t limit = min_u64(settings()->limit_bytes, settings()->job_limit_bytes);
    return min_u64(GIB, min_u64(now.available_bytes, limit) / 3);
}

static struct profile_shape double_product(uint64_t rows, uint64_t inner, uint64_t columns)
{
    return (struct profile_shape){"gemm", 'd', "NN", rows, inner, columns};
}

/* What the planner expects of `columns` of a product on the heap. */
static uint64_t planned_bytes(const struct profile *profile, const struct profile_shape *shape,
                              uint64_t columns)
{
    const struct blas_cost blas =
        blas_cost_of(blas_packing_of(&profile->blas), profile->blas.threads,
                     profile->workspace_bytes_per_thread, shape->rows);
    const struct estimate estimate =
        column_block_estimate(blas, shape->inner, type_bytes(shape->type), 0, 0);
    return estimate_bytes(&estimate, columns);
}

/* Comes first: a BLAS keeps the buffers that it has once touched. */
static bool measure_workspace(struct calibration *calibration)
{
    struct profile *profile = &calibration->profile;
    const uint64_t rows =
        min_u64(UINT64_C(1024) * profile->blas.threads, calibration->memory_bytes / (8 * KIB));
    const struct profile_shape shape = double_product(max_u64(rows, TILE_FLOOR), 512, TILE_FLOOR);
    struct operands operands;
    if (!operands_make(&calibration->library, &shape, &operands))
        return false;
    begin_step(calibration, "BLAS workspace");
    struct snapshot before;
    struct snapshot after;
    snapshot_take(&before);
    operands_multiply_seconds(&operands, shape.columns);
    snapshot_take(&after);
    operands_free(&operands);
    /* The planner charges packing by the column; this is what comes on top. */
    const uint64_t fixed_bytes = sub_u64(sub_u64(after.peak_rss_bytes, before.rss_bytes),
                                         planned_bytes(profile, &shape, shape.columns));
    profile->workspace_bytes_per_thread =
        after.peak_rss_bytes == UNBOUNDED
            ? DEFAULT_WORKSPACE_BYTES_PER_THREAD
            : round_up(fixed_bytes / profile->blas.threads + 1, 256 * KIB);
    printf("%s per thread\n", SIZE(profile->workspace_bytes_per_thread));
    return true;
}

/* The middle of three, since predictions are for an ordinary run and not the best one. */
static double typical_seconds(const struct operands *operands)
{
    const double a = operands_multiply_seconds(operands, operands->shape.columns);
    const double b = operands_multiply_seconds(operands, operands->shape.columns);
    const double c = operands_multiply_seconds(operands, operands->shape.columns);
    return fmax(fmin(a, b), fmin(fmax(a, b), c));
}

static void measure_speed(struct calibration *calibration)
{
    begin_step(calibration, "dgemm speed");
    double seconds = 0;
    double flops = 0;
    for (uint64_t order = 200; seconds < calibration->effort.speed_seconds; order += order / 2) {
        const struct profile_shape shape = double_product(order, order, order);
        struct operands operands;
        if (operands_bytes(&shape) > max_u64(calibration->memory_bytes, MIB) ||
            !operands_make(&calibration->library, &shape, &operands))
            break;
        seconds = typical_seconds(&operands);
        flops = 2 * pow((double)order, 3) / seconds;
        operands_free(&operands);
    }
    calibration->profile.flops_per_second = max_u64(1, (uint64_t)flops);
    printf("%.1f GFLOP/s\n", flops / 1e9);
}

static double time_width(uint64_t width, void *operands)
{
    return operands_multiply_seconds(operands, width);
}

/* As many of the shape's columns as time and memory allow. */
static uint64_t affordable_columns(const struct calibration *calibration,
                                   const struct profile_shape *shape, double seconds)
{
    const double column_work = type_work(shape->type) * (double)shape->rows * (double)shape->inner;
    const double columns_per_second = (double)calibration->profile.flops_per_second / column_work;
    const double by_time =
        fmax(seconds * columns_per_second,
             fmin(SHAPE_FEWEST_COLUMNS, LONGEST_CALL_SECONDS * columns_per_second));
    const uint64_t elements = calibration->memory_bytes / type_bytes(shape->type);
    const uint64_t by_memory =
        sub_u64(elements, mul_u64(shape->rows, shape->inner)) / (shape->rows + shape->inner);
    return min_u64(min_u64(shape->columns, by_memory), (uint64_t)by_time);
}

static void measure_widths(struct calibration *calibration, struct preference preference,
                           double seconds)
{
    struct profile_shape *shape = &preference.shape;
    char what[96];
    snprintf(what, sizeof what, "%c%s %s %" PRIu64 "x%" PRIu64 "x%" PRIu64, shape->type,
             shape->operation, shape->layout, shape->rows, shape->columns, shape->inner);
    begin_step(calibration, what);
    shape->columns = affordable_columns(calibration, shape, seconds);
    struct operands operands;
    if (shape->columns < SHAPE_FEWEST_COLUMNS ||
        !operands_make(&calibration->library, shape, &operands)) {
        puts("skipped, as too large to time");
        return;
    }
    const struct width_choice choice = widths_choose(shape->columns, time_width, &operands);
    operands_free(&operands);
    struct profile *profile = &calibration->profile;
    preference.preferred_columns = choice.columns;
    preference.preferred_workspace_bytes = planned_bytes(profile, shape, choice.columns);
    profile->preferences[profile->preference_count++] = preference;
    if (choice.columns < shape->columns)
        printf("blocks of %" PRIu64 " columns, %.2f times as fast\n", choice.columns,
               choice.speedup);
    else
        puts("no block beats the whole call");
}

/* One usable folder on each device. */
static void find_disks(struct folders *disks)
{
    folders_find(settings()->dirs, disks);
    size_t kept = 0;
    for (size_t i = 0; i < disks->count; i++) {
        const struct folder *folder = &disks->list[i];
        bool is_new = !folder->unusable;
        for (size_t j = 0; j < kept; j++)
            is_new = is_new && disks->list[j].device != folder->device;
        if (is_new)
            disks->list[kept++] = *folder;
        else if (folder->unusable && *settings()->dirs)
            message("not measuring %s: %s.", SHOWN(folder->path), folder->unusable);
    }
    disks->count = kept;
}

static void measure_disk(struct calibration *calibration, const struct folder *folder,
                         double seconds)
{
    begin_step(calibration, SHOWN(folder->path));
    struct profile_disk *disk = &calibration->profile.disks[calibration->profile.disk_count];
    const uint64_t room_bytes =
        min_u64(folder_free_bytes(folder) / 4, settings()->spill_limit_bytes);
    const int error = disk_measure(
        folder->path, min_u64(calibration->effort.disk_bytes, room_bytes), seconds, disk);
    if (error) {
        printf("skipped: %s\n", error_text(error));
        return;
    }
    calibration->profile.disk_count++;
    printf("reads %.0f MB/s, writes %.0f MB/s", (double)disk->read_bytes_per_second / 1e6,
           (double)disk->write_bytes_per_second / 1e6);
    if (disk->request_ns > 0)
        printf(", %.1f us a request", (double)disk->request_ns / 1e3);
    putchar('\n');
}

static bool measure(struct calibration *calibration, const struct shapes *shapes)
{
    static struct folders disks;
    find_disks(&disks);
    const struct blas_identity *blas = &calibration->library.identity;
    calibration->profile.blas = *blas;
    calibration->memory_bytes = memory_for_operands();
    calibration->steps = 2 + shapes->count + disks.count;
    printf("BLAS: %s %s %s, threading %s, threads %" PRIu32 "\n", blas->implementation,
           blas->version, blas->architecture, blas->threading, blas->threads);
    if (shapes->blas.threads != 0 &&
        profile_fit(&calibration->profile, &shapes->blas) != PROFILE_APPLIES)
        message(
            "the recorded job ran %s %s with a thread count of %" PRIu32 ", so this profile will "
            "not apply to it.\n  Fix: calibrate on the same kind of host, with the same "
            "OPENBLAS_NUM_THREADS, BLIS_NUM_THREADS or OMP_NUM_THREADS.",
            SHOWN(shapes->blas.implementation), SHOWN(shapes->blas.version), shapes->blas.threads);
    if (!measure_workspace(calibration)) {
        message("there is no memory to calibrate in.\n  Fix: raise ulimit -d and ulimit -v.");
        return false;
    }
    measure_speed(calibration);
    for (size_t i = 0; i < shapes->count; i++)
        measure_widths(calibration, shapes->list[i],
                       calibration->effort.widths_seconds / (double)shapes->count);
    for (size_t i = 0; i < disks.count; i++)
        measure_disk(calibration, &disks.list[i],
                     calibration->effort.disk_seconds / (double)disks.count);
    return true;
}

int command_calibrate(int argc, char **argv)
{
    const char *output = "spillway-profile.json";
    const char *blas = "libblas.so.3";
    bool names_blas = false;
    bool quick = false;
    const struct flag flags[] = {
        {"output", "FILE", "The profile to write (default: spillway-profile.json)",
         .text = &output},
        {"blas", "LIBRARY",
         "The BLAS to measure (default: the record's, the option's, or libblas.so.3)",
         .text = &blas, .given = &names_blas},
        {"quick", NULL, "Take a few seconds, and give rough figures", .given = &quick},
        {0}};
    const struct usage usage = {
        "calibrate", "[RECORD...]",
        "Measures this host's BLAS and disks in about a minute, and writes a profile for the "
        "profile option. Given a record, it measures that job's own products.\n\n"
        "Run it on an idle host, with the BLAS thread count that your jobs use. It measures the "
        "disks of --dirs, and stays within --limit.",
        flags, .takes_options = true};
    const int operands = flags_parse(&usage, argc, argv);

    static struct shapes shapes;
    static struct calibration calibration;
    calibration.effort =
        quick ? (struct effort){0.005, 0.04, 0.2, 32 * MIB} : (struct effort){0.7, 2.4, 5, 4 * GIB};
    if (operands == 0)
        shapes_built_in(&shapes);
    else if (!shapes_from_records(argv + 1, (size_t)operands, &shapes))
        return EXIT_FAILURE;
    if (!names_blas && *shapes.blas_path)
        blas = shapes.blas_path;
    else if (!names_blas && *settings()->blas)
        blas = settings()->blas;
    if (!profile_can_write(output) || !library_load(blas, &calibration.library) ||
        !measure(&calibration, &shapes) || !profile_write(&calibration.profile, output))
        return EXIT_FAILURE;
    printf("Wrote %s. To use it: spillway run --profile %s -- PROGRAM\n", SHOWN(output),
           SHOWN(output));
    return EXIT_SUCCESS;
}
