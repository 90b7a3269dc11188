/*
 * The table of intercepted routines. It drives the exported symbols: a new routine is one row
 * here, and one file in routines/ that defines its `struct routine`, named NAME_routine.
 */
#ifndef SPILLWAY_BLAS_ABI_ROUTINES_H
#define SPILLWAY_BLAS_ABI_ROUTINES_H

#include "shim/blas/abi/arguments.h"

/* ROW(name, its precisions, its interfaces, its arguments, how many of those are strings) */
#define ROUTINES(ROW)                                                                              \
    ROW(gemm, ALL_PRECISIONS, BLAS_NAMES, 13, 2)                                                   \
    ROW(syrk, ALL_PRECISIONS, BLAS_NAMES, 10, 2)                                                   \
    ROW(herk, COMPLEX_PRECISIONS, BLAS_NAMES, 10, 2)                                               \
    ROW(trsm, ALL_PRECISIONS, BLAS_NAMES, 11, 4)                                                   \
    ROW(getrf, ALL_PRECISIONS, LAPACK_NAMES, 6, 0)                                                 \
    ROW(getrs, ALL_PRECISIONS, LAPACK_NAMES, 9, 1)                                                 \
    ROW(gesv, ALL_PRECISIONS, LAPACK_NAMES, 8, 0)                                                  \
    ROW(getri, ALL_PRECISIONS, LAPACK_NAMES, 7, 0)                                                 \
    ROW(potrf, ALL_PRECISIONS, LAPACK_NAMES, 5, 1)                                                 \
    ROW(potrs, ALL_PRECISIONS, LAPACK_NAMES, 8, 1)                                                 \
    ROW(posv, ALL_PRECISIONS, LAPACK_NAMES, 8, 1)                                                  \
    ROW(trtrs, ALL_PRECISIONS, LAPACK_NAMES, 10, 3)                                                \
    ROW(matmul, REAL_PRECISIONS, GFORTRAN_NAMES, 6, 0)

/* Fortran adds the length of each string. CBLAS instead adds the order of storage. */
#define WORDS_OF_LAPACK_NAMES(arguments, strings) ((arguments) + (strings))
#define WORDS_OF_BLAS_NAMES(arguments, strings) ((arguments) + ((strings) > 1 ? (strings) : 1))
#define WORDS_OF_GFORTRAN_NAMES(arguments, strings) ((arguments) + (strings))
#define ROUTINE_ROW_FITS(name, PRECISIONS, NAMES, arguments, strings)                              \
    static_assert(WORDS_OF_##NAMES(arguments, strings) <= ARGUMENT_WORDS,                          \
                  #name " needs more argument words than are forwarded");
ROUTINES(ROUTINE_ROW_FITS)

#define REAL_PRECISIONS(NAMES, name) NAMES(name, s) NAMES(name, d)
#define COMPLEX_PRECISIONS(NAMES, name) NAMES(name, c) NAMES(name, z)
#define ALL_PRECISIONS(NAMES, name) REAL_PRECISIONS(NAMES, name) COMPLEX_PRECISIONS(NAMES, name)

/* The prefixes and suffixes that builds of OpenBLAS put on their names. */
#define SPELLINGS(SPELL, name, type)                                                               \
    SPELL(name, type, , )                                                                          \
    SPELL(name, type, , 64_)                                                                       \
    SPELL(name, type, scipy_, )                                                                    \
    SPELL(name, type, scipy_, 64_)

#define FORTRAN_NAME(name, type, prefix, suffix)                                                   \
    ROUTINE_SYMBOL(prefix##type##name##_##suffix, name, type, FORTRAN, #prefix, #suffix)
#define CBLAS_NAME(name, type, prefix, suffix)                                                     \
    ROUTINE_SYMBOL(prefix##cblas_##type##name##suffix, name, type, CBLAS, #prefix, #suffix)

#define LAPACK_NAMES(name, type) SPELLINGS(FORTRAN_NAME, name, type)
#define BLAS_NAMES(name, type) LAPACK_NAMES(name, type) SPELLINGS(CBLAS_NAME, name, type)
#define GFORTRAN_NAMES(name, type) GFORTRAN_NAME_##type(name)
#define GFORTRAN_NAME_s(name) ROUTINE_SYMBOL(_gfortran_##name##_r4, name, s, GFORTRAN, "", "")
#define GFORTRAN_NAME_d(name) ROUTINE_SYMBOL(_gfortran_##name##_r8, name, d, GFORTRAN, "", "")

/*
 * Expands ROUTINE_SYMBOL(symbol, name, type, convention, prefix, suffix), which the user of this
 * header defines, once for every exported symbol.
 */
#ifdef __CPPCHECK__ /* it can't paste an empty prefix */
#define EVERY_ROUTINE_SYMBOL ROUTINE_SYMBOL(dgemm_, gemm, d, FORTRAN, "", "")
#else
#define EVERY_ROUTINE_SYMBOL ROUTINES(ROUTINE_ROW_SYMBOLS)
#endif
#define ROUTINE_ROW_SYMBOLS(name, PRECISIONS, NAMES, ...) PRECISIONS(NAMES, name)

#endif
