/*
 * Tells whether every rank of a grid will join a collective call of ours, without making one.
 *
 * Before main, each rank marks its place in the launch with a lock on a file that is already there.
 * A grid can't be made before all its ranks have started, and none can end during a call on it. So
 * all of them find the same marks, and come to the same answer. A rank on another host, or without
 * Spillway, has no mark here, and sees none from here.
 */
#ifndef SPILLWAY_SCALAPACK_ROLL_CALL_H
#define SPILLWAY_SCALAPACK_ROLL_CALL_H

#include "shim/scalapack/library.h"
#include "shim/scalapack/matrix.h"

/* Before main, after loader_start(). Only a rank of a program linked with ScaLAPACK is marked. */
void roll_call_start(void);

/* Sends no message, and waits for nobody. */
bool roll_call_is_complete(const struct library *library, struct grid grid);

#endif
