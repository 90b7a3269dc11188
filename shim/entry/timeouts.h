#ifndef SPILLWAY_ENTRY_TIMEOUTS_H
#define SPILLWAY_ENTRY_TIMEOUTS_H

#include <stdatomic.h>
#include <sys/types.h>

/* Before main, so that even the first call of a library's own function is a jump. */
void find_timed_functions(void);

/* Until the program gives a socket a timeout, no call on a descriptor looks at the clock. */
extern atomic_bool sockets_have_timeouts __attribute__((visibility("hidden")));

/* read() is exported elsewhere, and ends with this once sockets have timeouts. */
ssize_t stamped_read(int fd, void *into, size_t bytes);

#endif
