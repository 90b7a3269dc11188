/* Streams a matrix past a resident block, in column panels, one panel ahead. */
#ifndef SPILLWAY_BLAS_LOOPS_PANELS_H
#define SPILLWAY_BLAS_LOOPS_PANELS_H

#include "shim/blas/kernels/kernels.h"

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

#endif
