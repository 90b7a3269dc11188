/* Static arrays (.bss), where FORTRAN 77 keeps its matrices, placed like allocations. */
#ifndef SPILLWAY_MEMORY_STATICS_H
#define SPILLWAY_MEMORY_STATICS_H

/* Once, in a visit before main, for the program and the libraries that came with it. */
void statics_place(void);

#endif
