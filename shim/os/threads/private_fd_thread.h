/*
 * A file that one of our threads opens would take, for a moment, the descriptor that the program
 * expects from its next open(), or is about to dup2() over. So they hand that work to a thread
 * that has a table of descriptors to itself.
 */
#ifndef SPILLWAY_OS_PRIVATE_FD_THREAD_H
#define SPILLWAY_OS_PRIVATE_FD_THREAD_H

#include "shim/os/proc/kernel_file.h"

#include <stdbool.h>

/*
 * Runs `work`, and waits for it. It must use no descriptor that it did not open, take no lock and
 * print nothing. On a thread of the program's, it is simply called.
 */
void private_fd_run(void (*work)(void *argument), void *argument);

/* Whether this is one of our threads, which must not open files itself. */
bool private_fd_is_needed(void);

/* Visits /proc/self/status. That thread keeps it open, so ours can read it after a chroot(). */
void private_fd_status_lines(line_visitor *visit, void *context);

/* For thread.c. That thread lives for as long as it has users. False if it can't be started. */
bool private_fd_add_user(void);
void private_fd_serve_this_thread(void);
void private_fd_remove_user(void);
void private_fd_after_fork_in_child(void);

#endif
