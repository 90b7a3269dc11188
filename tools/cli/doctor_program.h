/* The part of `spillway doctor` that looks into a program and its libraries. */
#ifndef SPILLWAY_CLI_DOCTOR_PROGRAM_H
#define SPILLWAY_CLI_DOCTOR_PROGRAM_H

#include "tools/cli/obstacles.h"

/* Prints what they hold, and adds the obstacles that it meets. Nothing of theirs is run. */
void doctor_program(const struct binary *program, struct obstacles *obstacles);

#endif
