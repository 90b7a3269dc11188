#include "shim/blas/routines/tridiagonal.h"

#include "shim/blas/engine/blocks.h"
#include "shim/blas/engine/half_matrix.h"
#include "shim/blas/engine/panels.h"

#include <math.h>

const struct kernel real_scal_kernel = {"scal", .is_always_real = true};
const struct kernel sytrd_kernel = {"sytrd", .complex_name = "hetrd"};
const struct kernel sterf_kernel = {"sterf", .is_always_real = true};
const struct kernel ormqr_kernel = {"ormqr", .complex_name = "unmqr"};
const struct kernel ormql_kernel = {"ormql", .complex_name = "unmql"};

/* The most reflectors that LAPACK applies at once. Its workspace grows with that. */
enum { MOST_REFLECTORS = 64 };

/* The shape of the workspace with which reflectors are applied fastest to `columns`. */
static struct view reflector_work_shape(struct view a, int64_t columns)
{
    return (struct view){.rows = (columns + MOST_REFLECTORS + 1) * MOST_REFLECTORS,
                         .columns = 1,
                         .element_bytes = a.element_bytes};
}

/* One column. With no memory for it, the caller's WORK serves for one reflector at a time. */
static struct view reflector_work(struct call *call, const struct tridiagonal *t, struct view a)
{
    const struct view work = stage_scratch(&call->stage, reflector_work_shape(a, a.columns));
    return work.base ? work
                     : (struct view){.base = t->elements, .rows = t->element_count, .columns = 1};
}

uint64_t tridiagonal_kept_bytes(const struct problem *problem)
{
    const struct view a = problem->a;
    return a.on_disk ? add_u64(half_matrix_bytes(a), view_bytes(reflector_work_shape(a, a.columns)))
                     : 0;
}

static void scale_reals(const struct call *call, void *reals, int64_t count, double factor)
{
    union scalar by;
    real_set(call->element, &by, 0, factor);
    kernel_run(call, &real_scal_kernel, ARGUMENTS(&count, &by, reals, INTEGER(1)));
}

static int64_t reals_in(const struct call *call, struct view column)
{
    return column.rows * (call->element->is_complex ? 2 : 1);
}

/* Of any real or imaginary part, or NaN if one is. The diagonal counts as real. */
static double largest_magnitude(const struct call *call, const struct half_matrix *a)
{
    double largest = 0;
    for (int64_t index = 0; index < a->resident.columns; index++) {
        const struct view column = half_matrix_column(a, index);
        const int64_t count = reals_in(call, column);
        const int64_t ignored = !call->element->is_complex ? -1 : a->uplo == 'L' ? 1 : count - 1;
        for (int64_t i = 0; i < count; i++) {
            const double magnitude = fabs(real_get(call->element, column.base, i));
            if (i != ignored && (magnitude > largest || isnan(magnitude)))
                largest = magnitude;
        }
    }
    return largest;
}

/*
 * A := scale*A, where LAPACK's solvers would underflow or overflow. With s the least normal number,
 * its safe range is from sqrt(s/epsilon) to the fourth root of 1/s.
 */
static double scale_into_range(const struct call *call, const struct half_matrix *a, double largest)
{
    const double least = call->element->is_single ? M_SQRT2 * 0x1p-52 : 0x1p-485;
    const double most = M_SQRT2 * (call->element->is_single ? 0x1p31 : 0x1p255);
    const double scale = largest > 0 && largest < least ? least / largest
                         : largest > most               ? most / largest
                                                        : 1;
    for (int64_t index = 0; scale != 1 && index < a->resident.columns; index++) {
        const struct view column = half_matrix_column(a, index);
        scale_reals(call, column.base, reals_in(call, column), scale);
    }
    return scale;
}

bool tridiagonal_reduce(struct call *call, const struct problem *problem, struct tridiagonal *t)
{
    const uint64_t work_bytes = view_bytes(reflector_work_shape(problem->a, t->order));
    call->cost.fixed_bytes += work_bytes;
    struct half_matrix a;
    if (!half_matrix_load(call, problem->a, problem->uplo, &a))
        return false;
    const double largest = call->dry ? 1 : largest_magnitude(call, &a);
    if (!isfinite(largest)) {
        half_matrix_release(call, &a);
        return false;
    }
    t->uplo = problem->uplo;
    t->scale = scale_into_range(call, &a, largest);
    struct view work = reflector_work(call, t, a.resident);
    kernel_run(call, &sytrd_kernel,
               ARGUMENTS(&a.uplo, &t->order, a.resident.base, &a.resident.leading, t->diagonal,
                         t->beside, t->tau, work.base, &work.rows, INTEGER(0), FLAG_LENGTH));
    call_advance(call, volume(t->order, t->order, t->order) / 3 * 4);
    if (problem->job == 'V')
        half_matrix_store(call, &a, t->reflectors);
    half_matrix_release(call, &a);
    return true;
}

void tridiagonal_unscale(const struct call *call, const struct tridiagonal *t, void *values,
                         int64_t count)
{
    if (t->scale != 1)
        scale_reals(call, values, count, 1 / t->scale);
}

/* block := Q*block. The reflectors lie beside the diagonal, so one row is left as it is. */
static void apply_reflectors(struct call *call, const struct tridiagonal *t, struct view block)
{
    const bool lower = t->uplo == 'L';
    const struct span rows = {lower, t->order - 1};
    const struct span columns = {!lower, t->order - 1};
    const struct panel_walk walk = {view_part(t->reflectors, rows, columns), t->uplo,
                                    .backward = lower};
    struct view work = reflector_work(call, t, block);
    for (struct panel panel = {0}; next_panel(call, &walk, &panel);) {
        struct view target = view_rows(view_rows(block, rows), panel.rows);
        void *tau = (char *)t->tau + panel.columns.first * call->element->bytes;
        kernel_run(call, lower ? &ormqr_kernel : &ormql_kernel,
                   ARGUMENTS("L", "N", &target.rows, &target.columns, &panel.columns.count,
                             panel.view.base, &panel.view.leading, tau, target.base,
                             &target.leading, work.base, &work.rows, INTEGER(0), FLAG_LENGTH,
                             FLAG_LENGTH));
        call_advance(call, 4 * volume(target.rows, target.columns, panel.columns.count));
    }
}

void tridiagonal_transform_back(struct call *call, const struct tridiagonal *t, struct view z)
{
    const struct block_needs needs = block_needs_of(z, t->reflectors);
    stage_open(&call->stage, z);
    for (struct span span = {0}; next_block(call, &needs, z.columns, &span);) {
        apply_reflectors(call, t, block_load(&call->stage, view_columns(z, span)));
        block_store(&call->stage, (struct triangle){0});
    }
}
