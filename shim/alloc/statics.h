/* Static arrays (.bss), where FORTRAN 77 keeps its matrices, placed like allocations. */
#ifndef SPILLWAY_ALLOC_STATICS_H
#define SPILLWAY_ALLOC_STATICS_H

/* Once, under the re-entry guard before main, for the program and the libraries that came with it.
 */
void statics_place(void);

#endif
