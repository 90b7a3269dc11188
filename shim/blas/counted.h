/*
 * Routines that are counted and timed, but never blocked, so that two runs can be compared by the
 * routines that the program called. A new one is one row here.
 */
#ifndef SPILLWAY_BLAS_COUNTED_H
#define SPILLWAY_BLAS_COUNTED_H

#include "shim/blas/abi/abi.h"

/*
 * ROW(name, its precisions, its interfaces, its most arguments, how many of those are strings,
 *     its sizes, its matrix, its flops for each element of that)
 *
 * The sizes are a text with a character for each of the first arguments: m, n or k for the size
 * that the record gives that name, and a dot for any other. A square matrix of order N has both an
 * m and an n of N, for which "s" stands. "u" is added to k, as a band's upper diagonals are. A
 * driver's flops are 0, since they depend on its options and its data.
 */
#define COUNTED_ROUTINES(ROW)                                                                      \
    ROW(gbmv, ALL_PRECISIONS, BLAS_NAMES, 13, 1, ".mnku", BAND, 2)                                 \
    ROW(sbmv, REAL_PRECISIONS, BLAS_NAMES, 11, 1, ".sk", BAND, 4)                                  \
    ROW(hbmv, COMPLEX_PRECISIONS, BLAS_NAMES, 11, 1, ".sk", BAND, 4)                               \
    ROW(spmv, REAL_PRECISIONS, BLAS_NAMES, 9, 1, ".s", TRIANGLE, 4)                                \
    ROW(hpmv, COMPLEX_PRECISIONS, BLAS_NAMES, 9, 1, ".s", TRIANGLE, 4)                             \
    ROW(trmv, ALL_PRECISIONS, BLAS_NAMES, 8, 3, "...s", TRIANGLE, 2)                               \
    ROW(tbmv, ALL_PRECISIONS, BLAS_NAMES, 9, 3, "...sk", BAND, 2)                                  \
    ROW(tpmv, ALL_PRECISIONS, BLAS_NAMES, 7, 3, "...s", TRIANGLE, 2)                               \
    ROW(trsv, ALL_PRECISIONS, BLAS_NAMES, 8, 3, "...s", TRIANGLE, 2)                               \
    ROW(tbsv, ALL_PRECISIONS, BLAS_NAMES, 9, 3, "...sk", BAND, 2)                                  \
    ROW(tpsv, ALL_PRECISIONS, BLAS_NAMES, 7, 3, "...s", TRIANGLE, 2)                               \
    ROW(ger, REAL_PRECISIONS, BLAS_NAMES, 9, 0, "mn", FULL, 2)                                     \
    ROW(geru, COMPLEX_PRECISIONS, BLAS_NAMES, 9, 0, "mn", FULL, 2)                                 \
    ROW(gerc, COMPLEX_PRECISIONS, BLAS_NAMES, 9, 0, "mn", FULL, 2)                                 \
    ROW(syr, REAL_PRECISIONS, BLAS_NAMES, 7, 1, ".s", TRIANGLE, 2)                                 \
    ROW(her, COMPLEX_PRECISIONS, BLAS_NAMES, 7, 1, ".s", TRIANGLE, 2)                              \
    ROW(spr, REAL_PRECISIONS, BLAS_NAMES, 6, 1, ".s", TRIANGLE, 2)                                 \
    ROW(hpr, COMPLEX_PRECISIONS, BLAS_NAMES, 6, 1, ".s", TRIANGLE, 2)                              \
    ROW(syr2, REAL_PRECISIONS, BLAS_NAMES, 9, 1, ".s", TRIANGLE, 4)                                \
    ROW(her2, COMPLEX_PRECISIONS, BLAS_NAMES, 9, 1, ".s", TRIANGLE, 4)                             \
    ROW(spr2, REAL_PRECISIONS, BLAS_NAMES, 8, 1, ".s", TRIANGLE, 4)                                \
    ROW(hpr2, COMPLEX_PRECISIONS, BLAS_NAMES, 8, 1, ".s", TRIANGLE, 4)                             \
    ROW(gbsv, ALL_PRECISIONS, LAPACK_NAMES, 10, 0, "mkun", BAND, 0)                                \
    ROW(pbsv, ALL_PRECISIONS, LAPACK_NAMES, 9, 1, ".mkn", BAND, 0)                                 \
    ROW(gtsv, ALL_PRECISIONS, LAPACK_NAMES, 8, 0, "mn", BAND, 0)                                   \
    ROW(ptsv, ALL_PRECISIONS, LAPACK_NAMES, 7, 0, "mn", BAND, 0)                                   \
    ROW(gesvx, ALL_PRECISIONS, LAPACK_NAMES, 22, 3, "..mn", SYSTEM, 0)                             \
    ROW(posvx, ALL_PRECISIONS, LAPACK_NAMES, 20, 3, "..mn", SYSTEM, 0)                             \
    ROW(geev, ALL_PRECISIONS, LAPACK_NAMES, 14, 2, "..s", FULL, 0)                                 \
    ROW(geevx, ALL_PRECISIONS, LAPACK_NAMES, 23, 4, "....s", FULL, 0)                              \
    ROW(gees, ALL_PRECISIONS, LAPACK_NAMES, 15, 2, "...s", FULL, 0)                                \
    ROW(ggev, ALL_PRECISIONS, LAPACK_NAMES, 17, 2, "..s", FULL, 0)                                 \
    ROW(gges, ALL_PRECISIONS, LAPACK_NAMES, 21, 3, "....s", FULL, 0)                               \
    ROW(spev, REAL_PRECISIONS, LAPACK_NAMES, 9, 2, "..s", TRIANGLE, 0)                             \
    ROW(hpev, COMPLEX_PRECISIONS, LAPACK_NAMES, 10, 2, "..s", TRIANGLE, 0)                         \
    ROW(stev, REAL_PRECISIONS, LAPACK_NAMES, 8, 1, ".s", BAND, 0)

enum matrix_form { FORM_FULL, FORM_TRIANGLE, FORM_BAND, FORM_SYSTEM /* m by m, and m by n */ };

struct counted_routine {
    struct routine routine; /* first, so that a symbol leads to the rest */
    const char *sizes;
    enum matrix_form form;
    unsigned flops_per_element;
};

#define DECLARE_COUNTED(name, ...) extern const struct counted_routine name##_counted;
COUNTED_ROUTINES(DECLARE_COUNTED)

/* As dispatch(), for a symbol whose routine is one of these. */
void counted_dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller,
                      const void *frame);

#endif
