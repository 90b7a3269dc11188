/*
 * The blocked loops that several routines share, such as a product in tiles or a run of reflectors.
 * Each runs on the thread of the call that it is given, and asks shim/blas/schedule for its memory.
 */
#ifndef SPILLWAY_BLAS_LOOPS_LOOPS_H
#define SPILLWAY_BLAS_LOOPS_LOOPS_H

#include "shim/blas/kernels/kernels.h"

/* ---- copies.c ---- */
/* Passes over a whole matrix that may be staged, to copy it, scale it or measure it. */

/*
 * to := from, for a resident `to` of the same shape. `from` streams past as the present block's
 * factor does. It may be real where `to` is complex.
 */
void copy_streamed(struct call *call, struct view to, struct operand from);

/* to := from, where either may be staged. */
void copy_by_blocks(struct call *call, struct view to, struct operand from);

/* The same for one triangle of a square. The other is not written. */
void copy_triangle_by_blocks(struct call *call, char uplo, struct view to, struct view from);

/* `to` becomes the whole Hermitian matrix of which `from` has one triangle. */
void fill_hermitian_by_blocks(struct call *call, char uplo, struct view to, struct view from);

void clear_by_blocks(struct call *call, struct view a);

/* A := factor*A. It makes no pass for a factor of 1. */
void scale_by_blocks(struct call *call, double factor, struct view a);

/* Of any real or imaginary part, or NaN if one is. */
double largest_by_panels(struct call *call, struct view a);

/* The factor that brings `largest` to between `least` and its inverse. It is 1 for 0. */
static inline double scale_into(double least, double largest)
{
    return largest > 0 && largest < least ? least / largest
           : largest > 1 / least          ? 1 / least / largest
                                          : 1;
}

/* ---- product.c ---- */
/* C := alpha*A*B + beta*C in tiles: one tile of C stays resident while A and B stream past it. */

struct product {
    struct operand a, b;
    struct view c;
    union scalar alpha, beta;
    char uplo; /* for a square C of which one triangle is wanted; else '\0' */
    /* Does the arithmetic for one step, on resident views. */
    void (*update)(struct call *call, const struct product *step);
    const struct kernel *kernel; /* for `update`, if that serves several */
    int64_t diagonal_row; /* in a step: where the whole C's diagonal crosses its first column */
};

void multiply_by_tiles(struct call *call, const struct product *whole);

/* ---- half_matrix.c ---- */
/*
 * One triangle of a square matrix, resident for a real routine that passes over it many times. The
 * copy has the addresses of a full matrix, but only the triangle's pages ever take memory.
 */

struct half_matrix {
    struct view source;
    struct view resident; /* the source itself, unless that is staged */
    char uplo;
};

/* The memory that the copy takes. It is 0 for a matrix that is not staged. */
uint64_t half_matrix_bytes(struct view source);

/* The same with the WORK that a factorisation or a reduction of it takes. */
uint64_t half_matrix_kept_bytes(struct view source);

/* Adds that WORK to every block that the call leases from now on, and returns its bytes. */
uint64_t half_matrix_reserve_work(struct call *call, struct view source);

/* One column, in the stage's scratch. With no memory for that, it is `otherwise`. */
struct view half_matrix_work(struct call *call, const struct half_matrix *half,
                             struct view otherwise);

/* False if there is no memory for it. kept_release() has to come before other blocks. */
bool half_matrix_load(struct call *call, struct view source, char uplo, struct half_matrix *half);

/* Copies it into the source, or another such square, whose other triangle is not written. */
void half_matrix_store(struct call *call, struct half_matrix *half, struct view target);

/* The triangle's part of a column, as one column of the resident matrix. */
struct view half_matrix_column(const struct half_matrix *half, int64_t column);

/* ---- panels.c ---- */
/* Streams a matrix past a resident block, in column panels, one panel ahead. */

struct panel_walk {
    struct view matrix;
    char uplo; /* 'L' or 'U' to leave out the rows beyond each panel's diagonal block; or '\0' */
    bool backward;
};

struct panel {
    struct span rows;
    struct span columns;
    struct view view; /* resident until the next panel */
};

/* Moves `panel`, which starts as all zeroes, on to the next; false after the last. */
bool next_panel(struct call *call, const struct panel_walk *walk, struct panel *panel);

/* A panel of a triangle is a square on the diagonal, and a rectangle above or below that. */
struct panel_parts {
    struct view diagonal, beside;
    struct span beside_rows; /* in the whole matrix */
};

struct panel_parts panel_parts_of(const struct panel_walk *walk, const struct panel *panel);

/*
 * B := inverse(A)*B or B*inverse(A), for a resident B. A lower A that is applied from the left
 * may have more rows than columns: the rest of B is then updated as in a step of elimination.
 */
void solve_streamed(struct call *call, struct triangular how, struct view a, struct view b);

/* B := A*B or B*A, for a triangular A and a resident B. */
void multiply_streamed(struct call *call, struct triangular how, struct view a, struct view b);

/* ---- product_parts.c ---- */
/* Parts of one step of a product, whose views are resident. */

/* What computes these rows and columns of C. */
struct product product_part(const struct product *step, struct span rows, struct span columns);

void product_multiply_part(struct call *call, const struct product *step, struct span rows,
                           struct span columns);

/*
 * The diagonal crosses a tile of a triangle in one square, which may be empty. This computes the
 * two full rectangles that lie beside and beyond that square, and returns the square.
 */
struct product product_multiply_beside_diagonal(struct call *call, const struct product *step);

/* ---- reflectors.c ---- */
/*
 * Applies a product Q of Householder reflectors, H = I - tau*v*v', in the forms that LAPACK and
 * LINPACK store. A group of them acts at once as I - V*T*V', with a small triangular T. Only the
 * BLAS is called, since R's LINPACK has no LAPACK beside it.
 */

#define REFLECTOR_KERNELS &gemm_kernel, &herk_kernel, &trsm_kernel, &trmm_kernel

enum reflector_form {
    FORM_QR,     /* each v lies below the diagonal, where it has a 1. Q = H1*H2*... */
    FORM_QL,     /* each v lies above the diagonal of a square. Q = ...*H2*H1 */
    FORM_LINPACK /* as QR, but `tau` holds v's entry on the diagonal, which is 1/tau or 0 */
};

struct reflectors {
    struct view v; /* one in each column */
    const void *tau;
    enum reflector_form form;
};

/* These columns of a QR or LINPACK form, from their diagonal down. */
struct reflectors reflectors_part(struct reflectors q, struct span columns);

/* Q*C or C*Q by `side`, and with Q' in place of Q if `is_adjoint`. */
struct reflection {
    char side;
    bool is_adjoint;
};

/* Adds the workspace for reflecting to every block that the call leases from now on. */
void reflectors_reserve(struct call *call);

/* The least that a call keeps beside one column of `v`: that workspace, and two panels. */
uint64_t reflectors_kept_bytes(struct view v);

/* For a resident C. It takes the stage's scratch. */
void reflect_streamed(struct call *call, struct reflectors q, struct reflection how, struct view c);

/* For a C that may be staged. */
void reflect_by_blocks(struct call *call, struct reflectors q, struct reflection how,
                       struct view c);

/* Q*C in some of C's rows. The others move too, since a C without gaps moves faster. */
void reflect_whole_columns(struct call *call, struct reflectors q, struct span rows, struct view c);

/* ---- rhs.c ---- */
/* The loop that every solve shares: right-hand sides are resident a block at a time. */

/* `factor` is staged unless there was room to hold it. */
typedef void rhs_step(struct call *call, const void *context, struct view factor,
                      struct view block);

/* The factor acts from `side`. The right-hand sides are B's columns for 'L', or its rows. */
void solve_by_blocks(struct call *call, char side, struct view factor, struct view b,
                     rhs_step *step, const void *context);

#endif
