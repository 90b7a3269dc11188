/*
 * A sub-driver is a real routine that has no blocked form, and gets spilled operands where they
 * lie. It runs as the program's own code does: the pager has the whole budget for it, what it
 * allocates may spill, and each intercepted routine that it calls is planned by itself.
 */
#ifndef SPILLWAY_BLAS_KERNELS_SUBDRIVER_H
#define SPILLWAY_BLAS_KERNELS_SUBDRIVER_H

#include "shim/blas/kernels/kernels.h"

/*
 * As kernel_run(), but it first closes the stage and gives up the call's lease, so the caller must
 * hold no other memory. A dry run takes each spilled operand to be read once and written once.
 */
void subdriver_run(struct call *call, const struct kernel *kernel,
                   const struct arguments *arguments, const struct view *operands, size_t count);

/*
 * The same for a loop of our own that touches spilled operands where they lie, between these two.
 * A call that takes no more blocks needs no end.
 */
void paging_begin(struct call *call);
void paging_end(struct call *call);

#endif
