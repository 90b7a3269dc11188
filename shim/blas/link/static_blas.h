/* A BLAS or LAPACK that is linked into the program. Its calls never pass the loader. */
#ifndef SPILLWAY_BLAS_LINK_STATIC_BLAS_H
#define SPILLWAY_BLAS_LINK_STATIC_BLAS_H

/*
 * For the option `blas`, before main: loads the substitute, and writes a stub that leads there over
 * the start of each routine in the program's memory. It warns of those that it leaves alone.
 */
void static_blas_redirect(void);

#endif
