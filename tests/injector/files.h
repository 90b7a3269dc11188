/* Spoils a transfer's reads and writes. What fails leaves garbage where its data would have been.
 */
#ifndef SPILLWAY_TESTS_INJECTOR_FILES_H
#define SPILLWAY_TESTS_INJECTOR_FILES_H

#include <stdint.h>

/* Overwrites the range with NaNs. */
void tear(int fd, uint64_t bytes, uint64_t offset);

/* About half, in whole pages so that direct I/O can move it. May be 0. */
uint64_t shortened(uint64_t bytes);

/* Sometimes sleeps, so that the BLAS runs between a store's reading of its edges and its write. */
void delay_direct_write(void);

#endif
