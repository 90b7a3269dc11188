/* What the files of shim/blas/routines share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_BLAS_ROUTINES_INTERNAL_H
#define SPILLWAY_BLAS_ROUTINES_INTERNAL_H

#include "shim/blas/routines/tridiagonal.h"

/* ---- LU and Cholesky ---- */
/* The two halves that the drivers gesv and posv are made of. Each sets the problem's INFO. */

extern const struct kernel getrf_kernel, getrs_kernel, potrf_kernel;

#define GETRF_KERNELS &getrf_kernel, &laswp_kernel, &trsm_kernel, &gemm_kernel
#define GETRS_KERNELS &getrs_kernel, &laswp_kernel, &trsm_kernel, &gemm_kernel
#define POTRF_KERNELS &potrf_kernel, &herk_kernel, &trsm_kernel, &gemm_kernel
#define POTRS_KERNELS &trsm_kernel, &gemm_kernel

bool run_getrf(struct call *call, const struct problem *problem);
bool run_getrs(struct call *call, const struct problem *problem);
bool run_potrf(struct call *call, const struct problem *problem);
bool run_potrs(struct call *call, const struct problem *problem);

/* run_getrf(), which also takes `rhs`, in the stage's scratch, through the row swaps and L. */
bool factor_and_eliminate(struct call *call, const struct problem *problem, struct view rhs);

/* N, NRHS, A, LDA, IPIV if `pivoted`, B, LDB and INFO. */
static inline void read_system(struct reader *reader, struct problem *problem, bool pivoted)
{
    const int64_t order = problem->m = problem->k = read_size(reader);
    problem->n = read_size(reader);
    problem->a = read_matrix(reader, order, order);
    problem->pivots = pivoted ? read_pointer(reader) : NULL;
    problem->b = read_matrix(reader, order, problem->n);
    problem->info = read_pointer(reader);
    problem->writes_b = true;
    problem->flops = mul_u64(2, volume(order, order, problem->n));
}

/* A condition estimate makes 4 to 11 solves, and most often this many. */
enum { USUAL_SOLVES = 5 };

/* ---- graded matrices ---- */
/*
 * Divide and conquer is accurate relative to the largest value only. The QR iteration also keeps
 * the small values of a *graded* matrix, whose parts differ greatly in size, and their vectors. So
 * the faster method stands in for a driver's QR iteration only where the matrix is not graded.
 */

/* The ratio is what divide and conquer can lose. Those of large random matrices stay below it. */
static inline bool is_graded(const struct element *element, double largest, double least)
{
    return largest > least * (element->is_single ? 0x1p12 : 0x1p20);
}

/* ---- QR ---- */
/* A = Q*R by Householder reflectors, for the routines that are built on it. */

#define QR_KERNELS REFLECTOR_KERNELS, &geqrf_kernel

/* The library works on this few columns one at a time, and wider parts are split in halves. */
enum { UNBLOCKED_COLUMNS = 8 };

static inline uint64_t qr_flops(int64_t rows, int64_t columns)
{
    return mul_u64(2, lu_flops(rows, columns));
}

/* Of applying `count` reflectors of `order` to `vectors`. */
static inline uint64_t reflection_flops(int64_t order, int64_t count, int64_t vectors)
{
    return mul_u64(2,
                   add_u64(volume(order, count, vectors), volume(order - count, count, vectors)));
}

/* For `struct routine`, where `a` holds the reflectors. */
uint64_t qr_kept_bytes(const struct problem *problem);

/* Leaves R and the reflectors in A, as geqrf does. The call has made reflectors_reserve(). */
struct reflectors qr_factor(struct call *call, struct view a, void *tau);

/* The same for a resident A. */
void qr_factor_resident(struct call *call, struct view a, void *tau);

/* ---- column_order.c ---- */
/*
 * The pivots of a QR depend only on the lengths of the columns and the angles between them, which
 * the R of a plain QR has too. So one pass that only reads gives R, and the library pivots that.
 */

extern const struct kernel geqp3_kernel, tpqrt_kernel, lapmt_kernel;

#define COLUMN_ORDER_KERNELS &geqp3_kernel, &tpqrt_kernel, &lapmt_kernel

/* What it keeps in memory. */
uint64_t column_order_bytes(struct view a);

/*
 * Sets the problem's `pivots` as geqp3 would with its work arrays, and puts the columns of the tall
 * `a` in that order. It takes a temporary. False, with nothing changed, if there is no room for
 * that or R is not finite.
 */
bool column_order_make(struct call *call, const struct problem *problem, void *tau);

/* ---- tall_form.c ---- */
/*
 * Least squares and the SVD work on the tall form of A, which has no more columns than rows. For a
 * wide A, that is a temporary which holds A'.
 */

struct tall_form {
    struct view source;
    struct view tall; /* the source itself, or a temporary */
    bool is_transposed;
};

static inline struct view tall_shape(struct view a)
{
    struct view tall = a;
    tall.rows = tall.leading = max_i64(a.rows, a.columns);
    tall.columns = min_i64(a.rows, a.columns);
    return tall;
}

/* For `struct routine`: what QR keeps, and for a wide A, a column of the temporary. */
uint64_t tall_form_kept_bytes(const struct problem *problem);

/* It takes a temporary if A is wide, or if `is_copied`. False if there is no room for that. */
bool tall_form_take(struct call *call, struct view a, bool is_copied, struct tall_form *form);

/* tall := scale*A, or scale*A' */
void tall_form_fill(struct call *call, const struct tall_form *form, double scale);

/* ---- least_squares.c ---- */
/* What gels and the other drivers share. B's top rows hold the right-hand sides, and then the
 * solutions. */

/* M, N, NRHS, A, LDA, B and LDB. The record's k is NRHS. */
static inline void read_least_squares(struct reader *reader, struct problem *problem)
{
    const int64_t m = problem->m = read_size(reader);
    const int64_t n = problem->n = read_size(reader);
    const int64_t sides = problem->k = read_size(reader);
    problem->a = read_matrix(reader, m, n);
    problem->b = read_matrix(reader, max_i64(m, n), sides);
    problem->writes_a = problem->writes_b = true;
    problem->flops = reader->bad ? 0
                                 : add_u64(qr_flops(m, n),
                                           reflection_flops(max_i64(m, n), min_i64(m, n), sides));
}

/* The factors that bring A and B into the range in which LAPACK's drivers work. */
struct system_scales {
    double a, b;
};

/* Of A, and of B's first `rows`. False if A is zero or an entry is not finite. */
bool system_scales_measure(struct call *call, const struct problem *problem, int64_t rows,
                           struct system_scales *scales);

/* Turns the solutions of the scaled system into those of the given one. */
void system_scales_undo(struct call *call, struct system_scales scales, struct view x);

/* ---- square_problem.c ---- */
/*
 * Least squares for an A of any rank. QR reduces it to a square problem with the same singular
 * values, which the library's own driver solves in memory.
 */

#define SQUARE_PROBLEM_KERNELS QR_KERNELS, &real_scal_kernel

struct square_solver {
    void (*solve)(struct call *call, const struct problem *problem, struct view a, struct view b);
    void *values; /* the singular ones. Without them, an A that needs scaling is not taken */
    bool leaves_result_in_a;
    bool orders_columns; /* of a tall A, by column_order_make() */
};

/* Both are for `struct routine`. */
uint64_t square_problem_kept_bytes(const struct problem *problem);
bool square_problem_run(struct call *call, const struct problem *problem,
                        const struct square_solver *solver);

/* ---- LINPACK's QR ---- */
/*
 * The QR that R uses, in LINPACK's form. A column is *negligible* if what the columns before it
 * leave of its length is below a tolerance. Each such column moves to the end, and is factored
 * there.
 */

extern const struct kernel nrm2_kernel;

#define LINPACK_QR_KERNELS REFLECTOR_KERNELS, &nrm2_kernel, &real_scal_kernel

/* The problem's extras. Its `a` is X, and its `pivots` are JPVT. */
enum { TOL, RANK, QRAUX, NORMS };

/* Sets RANK, and returns the reflectors of the columns that are not negligible. */
struct reflectors linpack_factor(struct call *call, const struct problem *problem);

/* ---- ql_iteration.c ---- */
/*
 * The implicit QL iteration for a symmetric tridiagonal matrix, which is the method of LAPACK's
 * steqr. That routine passes over all the vectors for each eigenvalue, and can't be given a part of
 * them. But a rotation treats every row alike, so here each block of rows gets the whole iteration
 * while it is resident. The work on T itself is repeated for each block, and always goes the same.
 */

extern const struct kernel real_rot_kernel;

/* Whether T's rows differ enough in size for is_graded(). */
bool tridiagonal_is_graded(struct call *call, const struct tridiagonal *t);

/* T = S*W*S', with W in place of T's diagonal. `work` has 2*n doubles. Returns INFO. */
int64_t tridiagonal_iterate(struct call *call, const struct tridiagonal *t, struct view s,
                            double *work);

/* ---- svd.c ---- */
/*
 * A = U*S*V' in four steps, where `tall` is A or A':
 *
 *     tall = Q*R     unless it is square
 *     R = F*B*P'     with R resident, since each column takes a pass over it. B is bidiagonal
 *     B = X*S*Y'     by the library's divide and conquer, into a temporary that is paged;
 *                    or by its QR iteration, where is_graded() asks for that
 *     Q*F*X and P*Y  a block of vectors at a time, while the reflectors stream past
 */

extern const struct kernel gebrd_kernel, bdsdc_kernel, bdsqr_kernel, real_laset_kernel;

#define SVD_KERNELS                                                                                \
    QR_KERNELS, &gebrd_kernel, &bdsdc_kernel, &bdsqr_kernel, &real_laset_kernel, &real_scal_kernel

/* For `struct routine`. */
uint64_t svd_kept_bytes(const struct problem *problem);

/* Where the results go. U or VT is empty if it is not wanted, and one of them may be part of A. */
struct svd_results {
    void *values;
    struct view u, vt;
    bool keeps_small_values; /* to their relative accuracy, as gesvd does and gesdd does not */
};

/* False, with nothing changed, if there is no room for temporaries or an entry is not finite. */
bool svd_run(struct call *call, const struct problem *problem, struct svd_results results);

/* ---- triangular matrices ---- */
/* trsm, trmm and trtri, for the routines that are built on them. */

extern const struct kernel trtri_kernel;

void invert_resident_triangle(struct call *call, char uplo, char diagonal, struct view a);

/* B := inverse(A)*B, or B*inverse(A) */
void solve_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                struct view b);

/* B := A*B, or B*A */
void multiply_triangular_by_blocks(struct call *call, struct triangular how, struct view a,
                                   struct view b);

#endif
