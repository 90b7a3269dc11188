/*
 * A program may treat the pages of a block as any others: map over them, unmap them, move them or
 * give them attributes. Pages of a pool that it replaces are *ceded*, and the pager and the
 * transfers then leave them alone. The heap unmaps a large block when it is freed, and all such
 * changes go with it. A pool stays mapped, so there they have to be undone.
 */
#ifndef SPILLWAY_ALLOC_CEDING_H
#define SPILLWAY_ALLOC_CEDING_H

#include "shim/os/threads/reentry_guard.h"
#include "shim/spill/page_marks.h"

struct cession {
    char *start;
    uint64_t bytes; /* 0 if no pool is concerned */
    struct reentry_guard guard;
};

enum cession_outcome { CESSION_FAILED, CESSION_REPLACED, CESSION_UNMAPPED };

/*
 * These two go around a system call that maps over the range or unmaps it. If the first returns
 * false, with errno set, the call must not be made. The second keeps the call's errno.
 */
bool cession_begin(struct cession *cession, void *start, uint64_t bytes);
void cession_end(struct cession *cession, enum cession_outcome outcome);

/* Whether any page of the range is a pool's, or has replaced a pool's. Takes no lock. */
bool concerns_a_pool(const void *start, uint64_t bytes);

/* Changes the marks of the spilled pages in the range. False if there is no memory for marks. */
bool spilled_pages_mark(const void *start, uint64_t bytes, unsigned cleared, unsigned set);

/*
 * Replaces the spilled pages that the range touches with anonymous copies, for a use that a shared
 * mapping of a file can't serve. No other thread may write to them meanwhile. False with errno set.
 */
bool spilled_pages_make_anonymous(const void *start, uint64_t bytes);

/*
 * The same while other threads may write to them. The copies then lie in a private mapping of the
 * pool's file, which needs no moment of stillness.
 */
bool spilled_pages_make_private(const void *start, uint64_t bytes);

/*
 * Under disks_lock(), for pages that the program has given up: undoes whatever it did to them.
 * False if they can't all be made ordinary pages of the pool again. Nobody else may then have them.
 */
bool spilled_pages_reset(const struct pool *pool, char *start, uint64_t bytes);

/* The same for pages with no marks, in a pool or not. */
bool pages_reset(char *start, uint64_t bytes);

#endif
