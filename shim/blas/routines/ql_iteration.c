#include "shim/blas/routines/internal.h"

#include <float.h>
#include <math.h>

const struct kernel real_rot_kernel = {"rot", .is_always_real = true};

enum { MOST_STEPS_PER_ROW = 30 }; /* as in LAPACK */

struct grading {
    const struct tridiagonal *t;
    bool is_graded;
};

/* Compares the largest sum of magnitudes in a row with the least that is not zero. */
static void compare_rows(struct call *call, struct view unused, void *context)
{
    (void)unused;
    struct grading *grading = context;
    const struct tridiagonal *t = grading->t;
    double largest = 0, least = INFINITY, before = 0;
    for (int64_t i = 0; i < t->order; i++) {
        const double after = i + 1 < t->order ? fabs(real_get(call->element, t->beside, i)) : 0;
        const double row = before + fabs(real_get(call->element, t->diagonal, i)) + after;
        largest = row > largest ? row : largest;
        least = row > 0 && row < least ? row : least;
        before = after;
    }
    grading->is_graded = is_graded(call->element, largest, least);
}

bool tridiagonal_is_graded(struct call *call, const struct tridiagonal *t)
{
    struct grading grading = {t, .is_graded = false};
    compute(call, compare_rows, (struct view){0}, &grading);
    return grading.is_graded;
}

/* T is held in double precision, whatever the call's. */
struct iteration {
    struct call *call;
    double *diagonal, *beside;
    struct view vectors; /* some rows of S */
    int64_t steps_left;
    int64_t step; /* 1 or -1: the way from the end at which eigenvalues appear, to the other */
};

static double *coupling(const struct iteration *ql, int64_t row)
{
    return &ql->beside[ql->step > 0 ? row : row - 1];
}

/* The last row up to `end` that is coupled to `row`. Small is judged by the neighbours alone. */
static int64_t last_coupled(const struct iteration *ql, int64_t row, int64_t end)
{
    for (; row != end; row += ql->step) {
        const double negligible = DBL_EPSILON / 2 * sqrt(fabs(ql->diagonal[row])) *
                                  sqrt(fabs(ql->diagonal[row + ql->step]));
        if (fabs(*coupling(ql, row)) <= negligible + DBL_MIN) {
            *coupling(ql, row) = 0;
            break;
        }
    }
    return row;
}

/* hypot() is not in libc. Scaling biases the rounding, so it is only for squares out of range. */
static double length_of(double x, double y)
{
    const double larger = fabs(x) > fabs(y) ? fabs(x) : fabs(y);
    if (larger == 0 || (larger > 0x1p-480 && larger < 0x1p480))
        return sqrt(x * x + y * y);
    return larger * sqrt((x / larger) * (x / larger) + (y / larger) * (y / larger));
}

struct rotation {
    double cosine, sine;
};

/* The rotation is real, so a complex column counts as twice as many real numbers. */
static void rotate(const struct iteration *ql, int64_t column, struct rotation by)
{
    const struct element *element = ql->call->element;
    union scalar cosine, sine;
    real_set(element, &cosine, 0, by.cosine);
    real_set(element, &sine, 0, by.sine);
    ((void (*)(const int64_t *, void *, const int64_t *, void *, const int64_t *, const void *,
               const void *))kernel_address(ql->call, &real_rot_kernel))(
        INTEGER(ql->vectors.rows * (element->is_complex ? 2 : 1)),
        view_at(ql->vectors, 0, column + ql->step), INTEGER(1), view_at(ql->vectors, 0, column),
        INTEGER(1), &cosine, &sine);
}

/* One step with Wilkinson's shift, which chases a bulge from `last` back to `first`. */
static void chase_bulge(const struct iteration *ql, int64_t first, int64_t last)
{
    double *diagonal = ql->diagonal;
    const int64_t step = ql->step;
    const double gap = (diagonal[first + step] - diagonal[first]) / (2 * *coupling(ql, first));
    double pivot = diagonal[last] - diagonal[first] +
                   *coupling(ql, first) / (gap + copysign(length_of(gap, 1), gap));
    double moved = 0;
    struct rotation by = {1, 1};
    for (int64_t row = last - step; row != first - step; row -= step) {
        const double bulge = by.sine * *coupling(ql, row), kept = by.cosine * *coupling(ql, row);
        const double length = length_of(bulge, pivot);
        by = length == 0 ? (struct rotation){1, 0}
                         : (struct rotation){pivot / length, bulge / length};
        if (row + step != last)
            *coupling(ql, row + step) = length;
        const double rest = diagonal[row + step] - moved;
        const double mixed = (diagonal[row] - rest) * by.sine + 2 * by.cosine * kept;
        moved = by.sine * mixed;
        diagonal[row + step] = rest + moved;
        pivot = by.cosine * mixed - kept;
        rotate(ql, row, by);
    }
    diagonal[first] -= moved;
    *coupling(ql, first) = pivot;
}

/* The eigenvalues must appear at the smaller end, or the shifts would swamp the small entries. */
static void diagonalise(struct iteration *ql, int64_t top, int64_t bottom)
{
    ql->step = fabs(ql->diagonal[bottom]) < fabs(ql->diagonal[top]) ? -1 : 1;
    const int64_t end = ql->step > 0 ? bottom : top;
    for (int64_t first = ql->step > 0 ? top : bottom; first != end && ql->steps_left > 0;) {
        const int64_t last = last_coupled(ql, first, end);
        if (last == first) {
            first += ql->step;
            continue;
        }
        opening_begin(OPENING_FOR_LIBRARY);
        chase_bulge(ql, first, last);
        opening_end();
        ql->steps_left--;
        call_advance(ql->call, volume(6, ql->vectors.rows, (last - first) * ql->step));
    }
}

/* Returns how many entries beside the diagonal have not come to zero. */
static int64_t iterate(struct iteration *ql)
{
    const int64_t order = ql->vectors.columns;
    for (int64_t top = 0, bottom = 0; top < order; top = bottom + 1) {
        ql->step = 1;
        bottom = last_coupled(ql, top, order - 1);
        diagonalise(ql, top, bottom);
    }
    int64_t left = 0;
    for (int64_t i = 0; i + 1 < order; i++)
        left += ql->beside[i] != 0;
    sort_eigenpairs(&element_d, ql->diagonal, ql->vectors);
    return left;
}

int64_t tridiagonal_iterate(struct call *call, const struct tridiagonal *t, struct view s,
                            double *work)
{
    const int64_t order = t->order;
    const struct block_needs needs = block_needs_of(s, (struct view){0});
    int64_t info = 0;
    stage_reopen(&call->stage, s);
    for (struct span rows = {0}; next_block(call, &needs, order, &rows);) {
        struct iteration ql = {call, work, work + order,
                               resident(call, view_rows(s, rows), USE_OVERWRITE),
                               .steps_left = MOST_STEPS_PER_ROW * order};
        for (int64_t i = 0; i < order; i++) {
            ql.diagonal[i] = real_get(call->element, t->diagonal, i);
            ql.beside[i] = i + 1 < order ? real_get(call->element, t->beside, i) : 0;
        }
        entries_clear(call, ql.vectors);
        entries_set_unit_diagonal(call, view_columns(ql.vectors, rows));
        info = iterate(&ql);
        block_store(call);
    }
    for (int64_t i = 0; i < order; i++)
        real_set(call->element, t->diagonal, i, work[i]);
    return info;
}
