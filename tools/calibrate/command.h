#ifndef X_calibrate_H
#define X_calibrate_H

/* The subcommand. It gets its own name as argv[0], and returns the exit status. */
int command_calibrate(int argc, char **argv);

#endif
