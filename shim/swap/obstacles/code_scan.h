/*
 * Reads the code of the program and its libraries for raw calls, once for each mapping. libc and we
 * are left out. Any thread may call these, and so may the helper. They leave errno alone.
 */
#ifndef SPILLWAY_SWAP_CODE_SCAN_H
#define SPILLWAY_SWAP_CODE_SCAN_H

#include "shim/swap/obstacles/raw_calls.h"

/* Its registrations come through us: see shim/alloc/liburing.h. */
#define LIBURING_NAME "liburing"

/* Scans what is new. False if some of it could not be read, which is then tried again next time. */
bool code_scan(void);

/* The set of `enum raw_danger` that all scans have found. */
unsigned code_scan_dangers(void);

/* Adds to that set, for code that a scan lets pass. */
void code_scan_note(unsigned found);

/* The dangers of just this code, or all if it can't be read. They are not added to that set. */
unsigned code_scan_range(const void *start, uint64_t bytes);

/* A library has been loaded here. It may have the address and the inode of one that has gone. */
void code_scan_forget(const void *address);

#endif
