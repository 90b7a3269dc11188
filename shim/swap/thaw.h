/* Brings back what a fork has frozen, in a process that has no helper to do it. */
#ifndef SPILLWAY_SWAP_THAW_H
#define SPILLWAY_SWAP_THAW_H

#include <stdbool.h>

/*
 * Replaces all swapped memory with anonymous copies. False if some is left, as all is if another
 * thread, process or device could write to it meanwhile. Under the re-entry guard.
 */
bool thaw_all(void);

#endif
