/*
 * An *exit* is a function of the allocator's own that frees, resizes or measures a block, such as a
 * sized delete or sdallocx(). One that we did not see would be given spilled memory, or would leave
 * a stale entry in the table. We can't export exits, since programs test for those names to learn
 * which allocator they have. So the allocator's own symbols are made to lead to *stand-ins*.
 */
#ifndef SPILLWAY_ALLOC_EXITS_H
#define SPILLWAY_ALLOC_EXITS_H

#include "shim/loader/image.h"

/* Sets `heap_kind`, and covers the exits of any allocator but glibc's. It takes the loader's locks.
 */
void exits_start(void);

/* Few programs use glibc's exits, so those wait for this call. It takes the loader's locks too. */
void exits_cover(void);
bool is_exit_of_glibc(const char *name);

/* For an object that has just arrived, within a question to the list of objects. */
void exits_rebind_if_needed(const struct image *image);

/* Whether a new block may be spilled or enter the table. If not, it says why, once. */
bool exits_allow_tracking(void);

#endif
