/*
 * `spillway calibrate`: times this machine's BLAS and disk, and writes a profile. It runs in the
 * command, and nothing else calls it.
 */
#ifndef SPILLWAY_CALIBRATE_CALIBRATE_H
#define SPILLWAY_CALIBRATE_CALIBRATE_H

/* The subcommand. It gets its own name as argv[0], and returns the exit status. */
int command_calibrate(int argc, char **argv);

#endif
