/* Runs a program so that, to whoever started this process, this process is that program. */
#ifndef SPILLWAY_CLI_CHILD_H
#define SPILLWAY_CLI_CHILD_H

#include <sys/types.h>

/* As in a shell, with 125 for a failure of our own. */
#define EXIT_NOT_STARTED 125
#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127

/* Becomes the program, or explains and exits with 126 or 127. */
_Noreturn void child_exec(char **argv);

/*
 * Starts the program, which is killed if this process is. From here on all signals are blocked,
 * and all pipes and sockets but stderr are closed. Explains a failure, and gives -1.
 */
pid_t child_start(char **argv);

/* Passes on signals and stops, and calls `tick` (or NULL) four times a second. Gives the status. */
int child_wait(pid_t child, void (*tick)(void *context), void *context);

/* Ends this process as a wait status says: with that exit code, or by that signal. */
_Noreturn void child_mirror_end(int wait_status);

#endif
