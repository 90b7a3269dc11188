#include "shim/blas/routines/tridiagonal.h"

#include <math.h>

const struct kernel sytrd_kernel = {"sytrd", .complex_name = "hetrd"};
const struct kernel sterf_kernel = {"sterf", .is_always_real = true};
const struct kernel stedc_kernel = {.name = "stedc"};

/* With block_columns this low, which only tests have a use for, the triangle is never held. */
enum { BAND_ONLY_COLUMNS = 4 };

uint64_t tridiagonal_kept_bytes(const struct problem *problem)
{
    return min_u64(half_matrix_kept_bytes(problem->a), band_form_kept_bytes(problem->a));
}

struct extreme {
    const struct half_matrix *a;
    double largest; /* of any real or imaginary part, or NaN if one is */
};

/* The diagonal counts as real. */
static void find_largest(struct call *call, struct view square, void *extreme)
{
    struct extreme *found = extreme;
    found->largest = 0;
    for (int64_t index = 0; index < square.columns; index++) {
        const struct view column = half_matrix_column(found->a, index);
        const struct view rest =
            view_rows(column, (struct span){found->a->uplo == 'L', column.rows - 1});
        const double diagonal = real_get(call->element, view_at(square, index, index), 0);
        found->largest = larger_or_nan(larger_or_nan(found->largest, fabs(diagonal)),
                                       entries_largest(call, rest));
    }
}

/* With s the least normal number, the range is from sqrt(s/epsilon) to the fourth root of 1/s. */
double tridiagonal_scale_for(const struct element *element, double largest)
{
    const double least = element->is_single ? M_SQRT2 * 0x1p-52 : 0x1p-485;
    const double most = M_SQRT2 * (element->is_single ? 0x1p31 : 0x1p255);
    return largest > 0 && largest < least ? least / largest : largest > most ? most / largest : 1;
}

static void scale_triangle(const struct call *call, const struct half_matrix *a, double scale)
{
    for (int64_t index = 0; scale != 1 && index < a->resident.columns; index++) {
        const struct view column = half_matrix_column(a, index);
        kernel_scale_reals(call, scale, column.base,
                           column.rows * (call->element->is_complex ? 2 : 1));
    }
}

static bool reduce_resident(struct call *call, struct half_matrix *a, bool has_vectors,
                            struct tridiagonal *t)
{
    struct extreme found = {a, .largest = 1};
    compute(call, find_largest, a->resident, &found);
    if (!isfinite(found.largest))
        return false;
    t->uplo = a->uplo;
    t->scale = tridiagonal_scale_for(call->element, found.largest);
    scale_triangle(call, a, t->scale);
    struct view work = half_matrix_work(
        call, a, view_of_array(t->elements, t->element_count, call->element->bytes));
    kernel_run(call, &sytrd_kernel,
               ARGUMENTS(&a->uplo, &t->order, a->resident.base, &a->resident.leading, t->diagonal,
                         t->beside, t->tau, work.base, &work.rows, INTEGER(0), FLAG_LENGTH));
    call_advance(call, volume(t->order, t->order, t->order) / 3 * 4);
    if (has_vectors)
        half_matrix_store(call, a, t->reflectors);
    return true;
}

bool tridiagonal_reduce(struct call *call, const struct problem *problem, struct tridiagonal *t)
{
    const bool has_room = panel_columns_allowed(INT64_MAX) > BAND_ONLY_COLUMNS &&
                          call_can_keep(call, problem->a, half_matrix_kept_bytes(problem->a));
    const uint64_t work_bytes = half_matrix_reserve_work(call, problem->a);
    struct half_matrix a;
    const bool is_resident = has_room && half_matrix_load(call, problem->a, problem->uplo, &a);
    const bool is_reduced = is_resident && reduce_resident(call, &a, problem->job == 'V', t);
    kept_release(call);
    call->cost.fixed_bytes -= work_bytes;
    return is_resident ? is_reduced : band_form_reduce(call, problem, t);
}

int64_t tridiagonal_divide(struct call *call, struct tridiagonal *t, struct view s, void *reals,
                           void *integers, struct view paged)
{
    const bool is_complex = call->element->is_complex;
    int64_t real_count = work_length(is_complex ? 2 : 1, 4, 1, t->order);
    int64_t integer_count = work_length(0, 5, 3, t->order), info = 0;
    subdriver_run(call, &stedc_kernel,
                  is_complex
                      ? ARGUMENTS("I", &t->order, t->diagonal, t->beside, s.base, &s.leading,
                                  t->elements, &t->element_count, reals, &real_count, integers,
                                  &integer_count, &info, FLAG_LENGTH)
                      : ARGUMENTS("I", &t->order, t->diagonal, t->beside, s.base, &s.leading, reals,
                                  &real_count, integers, &integer_count, &info, FLAG_LENGTH),
                  (struct view[]){s, paged}, 2);
    return integer_get(call, &info, 0);
}

/* By selection, which moves each column at most twice. */
void sort_eigenpairs(const struct element *element, void *values, struct view vectors)
{
    for (int64_t place = 0; place < vectors.columns; place++) {
        const double displaced = real_get(element, values, place);
        int64_t least = place;
        for (int64_t i = place + 1; i < vectors.columns; i++)
            if (real_get(element, values, i) < real_get(element, values, least))
                least = i;
        real_set(element, values, place, real_get(element, values, least));
        real_set(element, values, least, displaced);
        view_swap_columns(vectors, place, least);
    }
}

void tridiagonal_unscale(const struct call *call, const struct tridiagonal *t, void *values,
                         int64_t count)
{
    kernel_scale_reals(call, 1 / t->scale, values, count);
}

/* The reflectors lie beside the diagonal, so one row is left as it is. */
void tridiagonal_transform_back(struct call *call, const struct tridiagonal *t, struct view z)
{
    const bool lower = t->uplo == 'L';
    const struct span rows = {lower, t->order - 1}, columns = {!lower, t->order - 1};
    reflectors_reserve(call);
    if (t->band.width > 0) {
        band_form_transform_back(call, &t->band, z);
        return;
    }
    reflect_whole_columns(call,
                          (struct reflectors){view_part(t->reflectors, rows, columns), t->tau,
                                              lower ? FORM_QR : FORM_QL},
                          rows, z);
}
