/*
 * The table of intercepted routines. It drives the exported symbols: a new routine is one row
 * here, and one file in routines/ that defines its `struct routine`, named NAME_routine.
 */
#ifndef SPILLWAY_BLAS_ABI_ROUTINES_H
#define SPILLWAY_BLAS_ABI_ROUTINES_H

#include "shim/blas/abi/words.h"

/*
 * ROW(name, its precisions, its interfaces, its most arguments, how many of those are strings)
 * R's dqrls has 13 arguments, but other libraries have a longer one of that name.
 */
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
    ROW(syev, REAL_PRECISIONS, LAPACK_NAMES, 9, 2)                                                 \
    ROW(heev, COMPLEX_PRECISIONS, LAPACK_NAMES, 10, 2)                                             \
    ROW(syevd, REAL_PRECISIONS, LAPACK_NAMES, 11, 2)                                               \
    ROW(heevd, COMPLEX_PRECISIONS, LAPACK_NAMES, 13, 2)                                            \
    ROW(syevr, REAL_PRECISIONS, LAPACK_NAMES, 21, 3)                                               \
    ROW(heevr, COMPLEX_PRECISIONS, LAPACK_NAMES, 23, 3)                                            \
    ROW(syevx, REAL_PRECISIONS, LAPACK_NAMES, 20, 3)                                               \
    ROW(heevx, COMPLEX_PRECISIONS, LAPACK_NAMES, 21, 3)                                            \
    ROW(sygv, REAL_PRECISIONS, LAPACK_NAMES, 12, 2)                                                \
    ROW(hegv, COMPLEX_PRECISIONS, LAPACK_NAMES, 13, 2)                                             \
    ROW(sygvd, REAL_PRECISIONS, LAPACK_NAMES, 14, 2)                                               \
    ROW(hegvd, COMPLEX_PRECISIONS, LAPACK_NAMES, 16, 2)                                            \
    ROW(sygvx, REAL_PRECISIONS, LAPACK_NAMES, 23, 3)                                               \
    ROW(hegvx, COMPLEX_PRECISIONS, LAPACK_NAMES, 24, 3)                                            \
    ROW(geqrf, ALL_PRECISIONS, LAPACK_NAMES, 8, 0)                                                 \
    ROW(orgqr, REAL_PRECISIONS, LAPACK_NAMES, 9, 0)                                                \
    ROW(ungqr, COMPLEX_PRECISIONS, LAPACK_NAMES, 9, 0)                                             \
    ROW(ormqr, REAL_PRECISIONS, LAPACK_NAMES, 13, 2)                                               \
    ROW(unmqr, COMPLEX_PRECISIONS, LAPACK_NAMES, 13, 2)                                            \
    ROW(gels, ALL_PRECISIONS, LAPACK_NAMES, 11, 1)                                                 \
    ROW(gelsd, ALL_PRECISIONS, LAPACK_NAMES, 15, 0)                                                \
    ROW(gesdd, ALL_PRECISIONS, LAPACK_NAMES, 15, 1)                                                \
    ROW(gesvd, ALL_PRECISIONS, LAPACK_NAMES, 15, 2)                                                \
    ROW(qrdc2, DOUBLE_PRECISION, PLAIN_NAME, 9, 0)                                                 \
    ROW(qrls, DOUBLE_PRECISION, PLAIN_NAME, 16, 0)                                                 \
    ROW(gemv, ALL_PRECISIONS, BLAS_NAMES, 11, 1)                                                   \
    ROW(symv, REAL_PRECISIONS, BLAS_NAMES, 10, 1)                                                  \
    ROW(hemv, COMPLEX_PRECISIONS, BLAS_NAMES, 10, 1)                                               \
    ROW(symm, ALL_PRECISIONS, BLAS_NAMES, 12, 2)                                                   \
    ROW(hemm, COMPLEX_PRECISIONS, BLAS_NAMES, 12, 2)                                               \
    ROW(trmm, ALL_PRECISIONS, BLAS_NAMES, 11, 4)                                                   \
    ROW(syr2k, ALL_PRECISIONS, BLAS_NAMES, 12, 2)                                                  \
    ROW(her2k, COMPLEX_PRECISIONS, BLAS_NAMES, 12, 2)                                              \
    ROW(trtri, ALL_PRECISIONS, LAPACK_NAMES, 6, 2)                                                 \
    ROW(potri, ALL_PRECISIONS, LAPACK_NAMES, 5, 1)                                                 \
    ROW(gecon, ALL_PRECISIONS, LAPACK_NAMES, 9, 1)                                                 \
    ROW(pocon, ALL_PRECISIONS, LAPACK_NAMES, 9, 1)                                                 \
    ROW(trcon, ALL_PRECISIONS, LAPACK_NAMES, 10, 3)                                                \
    ROW(sytrf, ALL_PRECISIONS, LAPACK_NAMES, 8, 1)                                                 \
    ROW(hetrf, COMPLEX_PRECISIONS, LAPACK_NAMES, 8, 1)                                             \
    ROW(sytrs, ALL_PRECISIONS, LAPACK_NAMES, 9, 1)                                                 \
    ROW(hetrs, COMPLEX_PRECISIONS, LAPACK_NAMES, 9, 1)                                             \
    ROW(sysv, ALL_PRECISIONS, LAPACK_NAMES, 11, 1)                                                 \
    ROW(hesv, COMPLEX_PRECISIONS, LAPACK_NAMES, 11, 1)                                             \
    ROW(sycon, ALL_PRECISIONS, LAPACK_NAMES, 10, 1)                                                \
    ROW(hecon, COMPLEX_PRECISIONS, LAPACK_NAMES, 9, 1)                                             \
    ROW(geqp3, ALL_PRECISIONS, LAPACK_NAMES, 10, 0)                                                \
    ROW(gelsy, ALL_PRECISIONS, LAPACK_NAMES, 14, 0)                                                \
    ROW(gelss, ALL_PRECISIONS, LAPACK_NAMES, 14, 0)                                                \
    ROW(matmul, ALL_PRECISIONS, GFORTRAN_NAMES, 6, 0)

#define ROUTINE_ROW_FITS(name, PRECISIONS, NAMES, arguments, strings)                              \
    static_assert((arguments) + (strings) <= MOST_WORDS, #name " has more than MOST_WORDS words");
ROUTINES(ROUTINE_ROW_FITS)

/* Each of a row's precisions gets its names. The `...` are the row's counts. */
#define REAL_PRECISIONS(NAMES, name, ...) NAMES(name, s, __VA_ARGS__) NAMES(name, d, __VA_ARGS__)
#define COMPLEX_PRECISIONS(NAMES, name, ...) NAMES(name, c, __VA_ARGS__) NAMES(name, z, __VA_ARGS__)
#define DOUBLE_PRECISION(NAMES, name, ...) NAMES(name, d, __VA_ARGS__)
#define ALL_PRECISIONS(...) REAL_PRECISIONS(__VA_ARGS__) COMPLEX_PRECISIONS(__VA_ARGS__)

/* The prefixes and suffixes that builds of OpenBLAS put on their names. */
#define SPELLINGS(SPELL, name, type, ...)                                                          \
    SPELL(name, type, , , __VA_ARGS__)                                                             \
    SPELL(name, type, , 64_, __VA_ARGS__)                                                          \
    SPELL(name, type, scipy_, , __VA_ARGS__)                                                       \
    SPELL(name, type, scipy_, 64_, __VA_ARGS__)

/* Fortran adds the length of each string. CBLAS instead adds the order of storage. */
#define FORTRAN_NAME(name, type, prefix, suffix, arguments, strings)                               \
    ROUTINE_SYMBOL(prefix##type##name##_##suffix, name, type, FORTRAN, #prefix, #suffix,           \
                   arguments, strings)
#define CBLAS_NAME(name, type, prefix, suffix, arguments, strings)                                 \
    ROUTINE_SYMBOL(prefix##cblas_##type##name##suffix, name, type, CBLAS, #prefix, #suffix,        \
                   arguments, 1)

#define PLAIN_NAME(name, type, ...) FORTRAN_NAME(name, type, , , __VA_ARGS__)
#define LAPACK_NAMES(...) SPELLINGS(FORTRAN_NAME, __VA_ARGS__)
#define BLAS_NAMES(...) LAPACK_NAMES(__VA_ARGS__) SPELLINGS(CBLAS_NAME, __VA_ARGS__)
#define GFORTRAN_NAMES(name, type, ...) GFORTRAN_NAME_##type(name, __VA_ARGS__)
#define GFORTRAN_NAME_s(name, ...)                                                                 \
    ROUTINE_SYMBOL(_gfortran_##name##_r4, name, s, GFORTRAN, "", "", __VA_ARGS__)
#define GFORTRAN_NAME_d(name, ...)                                                                 \
    ROUTINE_SYMBOL(_gfortran_##name##_r8, name, d, GFORTRAN, "", "", __VA_ARGS__)
#define GFORTRAN_NAME_c(name, ...)                                                                 \
    ROUTINE_SYMBOL(_gfortran_##name##_c4, name, c, GFORTRAN, "", "", __VA_ARGS__)
#define GFORTRAN_NAME_z(name, ...)                                                                 \
    ROUTINE_SYMBOL(_gfortran_##name##_c8, name, z, GFORTRAN, "", "", __VA_ARGS__)

/*
 * Expands ROUTINE_SYMBOL(symbol, name, type, convention, prefix, suffix, declared, hidden), which
 * the includer defines, once for every exported symbol. `declared` and `hidden` count its words.
 */
/* cppcheck can't paste an empty prefix, and clang-tidy would take minutes over the same code. */
#if defined(__CPPCHECK__) || defined(__clang_analyzer__)
#define EVERY_ROUTINE_SYMBOL ROUTINE_SYMBOL(dgemm_, gemm, d, FORTRAN, "", "", 13, 2)
#else
#define EVERY_ROUTINE_SYMBOL ROUTINES(ROUTINE_ROW_SYMBOLS)
#endif
#define ROUTINE_ROW_SYMBOLS(name, PRECISIONS, NAMES, ...) PRECISIONS(NAMES, name, __VA_ARGS__)

#endif
