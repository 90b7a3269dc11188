// What the trials of several families of routines share.
#ifndef SPILLWAY_TESTS_BLAS_CHOICES_H
#define SPILLWAY_TESTS_BLAS_CHOICES_H

#include "tests/programs/blas/trial.h"

enum { NO_TRANS = 111, UPPER = 121, NON_UNIT = 131, LEFT = 141, CONJUGATE_TRANS = 113 };

inline Part triangle(Flag uplo, bool unit = false)
{
    if (uplo.is('U'))
        return unit ? Part::above_diagonal : Part::upper;
    return unit ? Part::below_diagonal : Part::lower;
}

template <class T> void fill_with_nan(Operand<T> &matrix)
{
    matrix.each([](T &entry) { entry = std::numeric_limits<Real<T>>::quiet_NaN(); });
}

#endif
