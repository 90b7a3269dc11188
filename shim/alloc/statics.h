/* Static arrays (.bss), where FORTRAN 77 keeps its matrices, placed like allocations. */
#ifndef SPILLWAY_ALLOC_STATICS_H
#define SPILLWAY_ALLOC_STATICS_H

#include <stdbool.h>

/* Whether there are any that are large enough to be placed. */
bool statics_are_large(void);

/* Once, under the re-entry guard before main, for the program and the libraries that came with it.
 */
void statics_place(void);

#endif
