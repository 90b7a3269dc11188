/*
 * A stay in our slow paths, on one of the program's threads. Until it ends, the thread can't be
 * cancelled, and what it allocates goes straight to the heap. It leaves errno as it found it.
 */
#ifndef SPILLWAY_OS_REENTRY_GUARD_H
#define SPILLWAY_OS_REENTRY_GUARD_H

#include <stdbool.h>

struct visit {
    int saved_errno;
    int cancel_state;
    bool nested;
};

struct visit visit_begin(void);
void visit_end(struct visit visit);
bool visit_active(void);

#endif
