/*
 * Blocks of columns, and the panels that stream past them. Each rank copies its own entries of one
 * into workspace, and the library sees those copies as a distributed matrix of their own.
 */
#ifndef SPILLWAY_SCALAPACK_BLOCKS_H
#define SPILLWAY_SCALAPACK_BLOCKS_H

#include "shim/scalapack/team.h"

/*
 * Collective. Moves `block`, which starts as all zeroes, on to the next of the matrix's columns;
 * false after the last. It is the widest that every rank has room for, beside panels of A.
 */
bool team_next_block(struct team *team, const struct matrix *matrix, struct span *block);

/* A resident copy of a part that will be updated. Both spans have to start a tile. */
struct matrix team_load(struct team *team, const struct matrix *matrix, struct span rows,
                        struct span columns);

/* Stores the loaded block's columns from `first_column` on. */
void team_store(struct team *team, const struct matrix *block, int64_t first_column);

/* Stores one side of the diagonal that meets the block's first column in `diagonal_row`. */
void team_store_triangle(struct team *team, const struct matrix *block, char uplo,
                         int64_t diagonal_row);

/* Some of A's columns. With `uplo`, each panel has only the rows on that side of the diagonal. */
struct team_walk {
    struct span rows, columns;
    char uplo;
    bool backward;
};

/* It starts as all zeroes. The copy is valid until the next. */
struct team_panel {
    struct span rows, columns;
    struct matrix copy;
};

bool team_next_panel(struct team *team, const struct team_walk *walk, struct team_panel *panel);

#endif
