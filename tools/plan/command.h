#ifndef X_plan_H
#define X_plan_H

/* The subcommand. It gets its own name as argv[0], and returns the exit status. */
int command_plan(int argc, char **argv);

#endif
