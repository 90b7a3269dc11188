/*
 * Finds the spill pages that the program has touched, since we can't see it touch them. RSS says
 * how much there is to find. The search starts beside the last arrivals, and scans all only if
 * needed. The caller holds the lock of the governor's round.
 */
#ifndef SPILLWAY_PAGER_RESIDENT_SCAN_H
#define SPILLWAY_PAGER_RESIDENT_SCAN_H

#include "planner/paging/window.h"

/* A `thorough` search scans all however recently the last one did. */
struct rss_parts resident_scan(bool thorough);

/* No spill page is mapped just now, except pinned ones. A blind search counts from here. */
void resident_scan_note_emptied(void);

void resident_scan_after_fork_in_child(void);

#endif
