/*
 * Runs ScaLAPACK's LU and Cholesky in blocks that all ranks agree on. The exported symbols call it
 * on the program's thread. If every rank of the grid has Spillway, a call waits for them all.
 */
#ifndef SPILLWAY_SCALAPACK_SCALAPACK_H
#define SPILLWAY_SCALAPACK_SCALAPACK_H

#include "shim/blas/abi/abi.h"

/* ---- dispatch.c ---- */

struct library;

struct library_symbol {
    const char *name;
    const struct element *element;
    const struct library *_Atomic for_everyone; /* once every caller is known to reach it */
};

enum task { TASK_getrf, TASK_gesv, TASK_potrf };

/* Every intercepted ScaLAPACK call comes here: it is forwarded whole or run in blocks. */
void scalapack_dispatch(struct library_symbol *symbol, enum task task,
                        const struct arguments *arguments, const void *caller);

/* ---- roll_call.c ---- */
/*
 * Tells whether every rank of a grid will join a collective call of ours, without making one.
 *
 * Before main, each rank marks its place in the launch with a lock on a file that is already there.
 * A grid can't be made before all its ranks have started, and none can end during a call on it. So
 * all of them find the same marks, and come to the same answer. A rank on another host, or without
 * Spillway, has no mark here, and sees none from here.
 */

/* Before main, after loader_start(). Only a rank of a program linked with ScaLAPACK is marked. */
void roll_call_start(void);

#endif
