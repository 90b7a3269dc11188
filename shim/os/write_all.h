/*
 * Writing a whole buffer to a descriptor, with no cancellation point. Each function returns 0 or
 * an errno value, and may change errno.
 */
#ifndef SPILLWAY_OS_WRITE_ALL_H
#define SPILLWAY_OS_WRITE_ALL_H

#include <stddef.h>

int write_all(int fd, const char *bytes, size_t count);

/* For use inside the program, which must not get a SIGPIPE or SIGXFSZ from a write of ours. */
int write_all_without_signals(int fd, const char *bytes, size_t count);

#endif
