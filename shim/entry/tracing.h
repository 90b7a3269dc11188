#ifndef SPILLWAY_ENTRY_TRACING_H
#define SPILLWAY_ENTRY_TRACING_H

#include <stdbool.h>

/* Whether ptrace() attaches with this request, and so fails while a pause holds the thread. */
bool is_attaching(long request);

/* Makes such a request, and waits for the end of any pause that is in its way. */
long attach_between_pauses(long request, long tid, long address, long data);

#endif
