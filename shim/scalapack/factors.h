/* The blocked routines. Each is collective, and returns INFO. */
#ifndef SPILLWAY_SCALAPACK_FACTORS_H
#define SPILLWAY_SCALAPACK_FACTORS_H

#include "shim/scalapack/team.h"

int team_getrf(struct team *team);
int team_gesv(struct team *team);
int team_potrf(struct team *team);

#endif
