#include "tools/calibrate/internal.h"

#include "shim/blas/blas.h"
#include "tools/report/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A record does not say which operands were transposed, so each shape is measured every way. */
static const char *const layouts[] = {"NN", "TN", "NT", "TT"};
#define LAYOUT_COUNT (sizeof layouts / sizeof *layouts)

static void add_shape(struct shapes *shapes, struct profile_shape shape, const char *source)
{
    struct preference *added = &shapes->list[shapes->count++];
    added->shape = shape;
    snprintf(added->source, sizeof added->source, "%s", source);
}

/* Blocks pay where B is far larger than A. The real NN shapes cover 32 to 2048 rows. */
void shapes_built_in(struct shapes *shapes)
{
    static const struct profile_shape wide[] = {
        {"gemm", 'd', "NN", 64, 64, 400000},    {"gemm", 'd', "NN", 256, 256, 200000},
        {"gemm", 'd', "NN", 1024, 1024, 20000}, {"gemm", 'd', "TN", 256, 256, 200000},
        {"gemm", 'd', "NT", 256, 256, 200000},  {"gemm", 'z', "NN", 128, 128, 200000},
    };
    for (size_t i = 0; i < sizeof wide / sizeof *wide; i++)
        add_shape(shapes, wide[i], "built-in");
}

static void add_product(struct shapes *shapes, const struct work_row *row, const char *source)
{
    const struct catalogue_entry *entry = row->is_shape ? catalogue_find(row->routine) : NULL;
    const struct stored_tally *tally = &row->tally;
    if (!entry || strcmp(entry->name, "gemm") != 0 || tally->n < SHAPE_FEWEST_COLUMNS ||
        tally->m == 0 || tally->k == 0 || max_u64(tally->m, tally->k) > INT32_MAX)
        return;
    for (size_t i = 0; i < LAYOUT_COUNT && shapes->count < SHAPES_MOST; i++)
        add_shape(
            shapes,
            (struct profile_shape){
                "gemm", entry->type, {layouts[i][0], layouts[i][1]}, tally->m, tally->k, tally->n},
            source);
}

bool shapes_from_records(char *const *paths, size_t count, struct shapes *shapes)
{
    struct run run = {0};
    if (!run_add_paths(&run, paths, count)) {
        run_free(&run);
        return false;
    }
    const struct record *main_record = run_main_record(&run);
    const struct stored_blas *blas = &main_record->base->blas[0];
    if (main_record->base->blas_count > 0)
        snprintf(shapes->blas_path, sizeof shapes->blas_path, "%s", blas->path);
    shapes->blas = blas->identity;
    char source[sizeof shapes->list->source];
    snprintf(source, sizeof source, "record %s", path_last_part(main_record->path));

    size_t row_count = 0;
    struct work_row *rows = run_work(&run, &row_count);
    for (size_t i = 0; i < row_count; i++)
        add_product(shapes, &rows[i], source);
    free(rows);
    run_free(&run);
    if (shapes->count == 0) {
        message("that job made no gemm call of %d columns or more, so the built-in shapes are "
                "measured.",
                SHAPE_FEWEST_COLUMNS);
        shapes_built_in(shapes);
    }
    return true;
}
