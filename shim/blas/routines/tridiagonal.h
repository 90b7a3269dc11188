/*
 * Every eigensolver for a symmetric or Hermitian matrix takes three steps:
 *
 *     A = Q*T*Q'   with one triangle of A resident, since each column takes a pass over it
 *     T = S*W*S'   for the tridiagonal T, by a solver that differs from driver to driver
 *     Z := Q*S     a block of columns at a time, while the reflectors of Q stream past
 *
 * tridiagonal.c finds T and Q, and multiplies by Q. If the triangle does not fit, the first step
 * has two stages. One takes a pass for each panel of columns, and leaves a band (band_reduction.c).
 * The other takes the band, which fits, to T (bulge_chase.c). band_form.c joins them.
 */
#ifndef SPILLWAY_BLAS_ROUTINES_TRIDIAGONAL_H
#define SPILLWAY_BLAS_ROUTINES_TRIDIAGONAL_H

#include "shim/blas/loops/loops.h"
#include "shim/blas/routines/routines.h"

extern const struct kernel sytrd_kernel, sterf_kernel, stedc_kernel;
extern const struct kernel geqrf_kernel, larft_kernel, larfg_kernel, larf_kernel, gemv_kernel,
    symv_kernel, syr2_kernel;

#define TRIDIAGONAL_KERNELS                                                                        \
    REFLECTOR_KERNELS, &real_scal_kernel, &sytrd_kernel, &sterf_kernel, &geqrf_kernel,             \
        &larft_kernel, &larfg_kernel, &larf_kernel, &gemv_kernel, &symv_kernel, &syr2_kernel

/* What the two stages leave. Its views are temporaries, which the driver releases at its end. */
struct band_form {
    struct view matrix; /* the band, with the first stage's reflectors below it */
    struct view sweeps; /* the second stage's reflectors; empty if no vectors are wanted */
    struct view group;  /* room for a few of those */
    char *tau;          /* of the first stage */
    int64_t width;      /* the diagonals below the main one; 0 if there was only one stage */
    /* An upper triangle is reduced from its end, as in LAPACK, which suits the same gradings. */
    bool is_reversed;
};

/* The driver finds room for all of it. `diagonal`, `beside` and `tau` have `order` entries. */
struct tridiagonal {
    int64_t order;
    void *diagonal, *beside;
    void *tau;              /* the factors of Q's reflectors */
    struct view reflectors; /* a square, of which one triangle is written; it may be A */
    /* Workspace for when no other can be had. */
    void *elements;
    int64_t element_count;
    /* Set by the reduction. */
    char uplo;
    double scale; /* T is that of scale*A */
    struct band_form band;
};

static inline uint64_t eigenproblem_flops(int64_t order, int64_t vectors)
{
    return add_u64(volume(order, order, order) / 3 * 4, mul_u64(2, volume(order, order, vectors)));
}

/* For `struct routine`. */
uint64_t tridiagonal_kept_bytes(const struct problem *problem);

/* The factor for A that keeps LAPACK's solvers from underflow and overflow. */
double tridiagonal_scale_for(const struct element *element, double largest);

/*
 * Takes the problem's `a`, `uplo` and `job`. False, with nothing changed, if there is no memory or
 * an entry is not finite. The library's drivers each have their own way with such a matrix.
 */
bool tridiagonal_reduce(struct call *call, const struct problem *problem, struct tridiagonal *t);

/*
 * T = S*W*S' by divide and conquer, with W in place of T's diagonal. It takes n*n + 4*n + 1
 * `reals`, with another n*n in a complex precision, and 5*n + 3 `integers`. `paged` is the matrix
 * that the reals lie in. Returns INFO.
 */
int64_t tridiagonal_divide(struct call *call, struct tridiagonal *t, struct view s, void *reals,
                           void *integers, struct view paged);

/* Puts the values in rising order, and the columns of `vectors` with them. */
void sort_eigenpairs(const struct element *element, void *values, struct view vectors);

/* Turns eigenvalues of T into those of A. */
void tridiagonal_unscale(const struct call *call, const struct tridiagonal *t, void *values,
                         int64_t count);

/* Z := Q*Z */
void tridiagonal_transform_back(struct call *call, const struct tridiagonal *t, struct view z);

/* ---- band_form.c ---- */
/* These do in two stages what the functions above of like names do. */

uint64_t band_form_kept_bytes(struct view a);
bool band_form_reduce(struct call *call, const struct problem *problem, struct tridiagonal *t);
void band_form_transform_back(struct call *call, const struct band_form *band, struct view z);

/* ---- band_reduction.c ---- */

/* Both stages work in one resident matrix, which has so many panels of the band's width. */
enum { BAND_WORK_PANELS = 4 };

struct view band_reduction_work_shape(struct view a, int64_t width);

/* The call has made reflectors_reserve(). */
void band_reduce(struct call *call, const struct band_form *band, struct view work);

/* ---- bulge_chase.c ---- */

/* Sets T from its band form. */
void bulge_chase(struct call *call, struct tridiagonal *t, struct view work);

struct view bulge_group_shape(struct view a, int64_t width);

/* Multiplies resident vectors by the second stage's Q. */
void bulge_reflect(struct call *call, const struct band_form *band, struct view z);

#endif
