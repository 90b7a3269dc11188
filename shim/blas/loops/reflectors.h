/*
 * Applies a product Q of Householder reflectors, H = I - tau*v*v', in the forms that LAPACK and
 * LINPACK store. A group of them acts at once as I - V*T*V', with a small triangular T. Only the
 * BLAS is called, since R's LINPACK has no LAPACK beside it.
 */
#ifndef SPILLWAY_BLAS_LOOPS_REFLECTORS_H
#define SPILLWAY_BLAS_LOOPS_REFLECTORS_H

#include "shim/blas/kernels/kernels.h"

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

/* Q*C in some of C's rows. The others are loaded and stored too, since a C without gaps moves
 * faster. */
void reflect_whole_columns(struct call *call, struct reflectors q, struct span rows, struct view c);

#endif
