// What the trials of several families of routines share.
#ifndef SPILLWAY_TESTS_BLAS_CHOICES_H
#define SPILLWAY_TESTS_BLAS_CHOICES_H

#include "tests/programs/blas/trial.h"

#include <array>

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

// Shrinks the entries until a diagonal of 1 or more makes the matrix well conditioned.
template <class T> void shrink(Operand<T> &matrix, Int order)
{
    const auto factor = static_cast<Real<T>>(1 / (3 * std::sqrt(order) + 3));
    matrix.each([=](T &entry) { entry *= factor; });
}

template <class T> void condition(Trial<T> &trial, Operand<T> &matrix, Int order, bool real)
{
    shrink(matrix, order);
    for (Int i = 0; i < order; i++) {
        const T jitter = trial.random().template value<T>() / T(2);
        matrix.at(i, i) = T(2) + (real ? T(std::real(jitter)) : jitter);
    }
}

// The index at which a matrix is made to break down, or -1.
template <class T> Int breakdown(Trial<T> &trial, Int order)
{
    return trial.note(order > 0 && trial.random().one_in(4) ? trial.random().below(order) : -1);
}

// Far enough from 1 that the square of an entry overflows or underflows, or else 1.
template <class T> double extreme_scale(Trial<T> &trial, bool only_up = false)
{
    const int exponent = std::numeric_limits<Real<T>>::max_exponent * 3 / 4;
    return trial.note(std::ldexp(
        1, std::array{0, 0, exponent, only_up ? 0 : -exponent}[trial.random().below(4)]));
}

// Asks `call` for the length of WORK, and then calls it with that or with `least`, unless that is
// 0.
template <class T, class Call> void with_work(Trial<T> &trial, Int least, Int rows, Call call)
{
    const Int mark = 7;
    std::vector<T, OperandAllocator<T>> work(1);
    call(work.data(), Int(-1));
    const auto queried = static_cast<Int>(std::real(work[0]));
    trial.compare("the workspace query's answer", {queried});
    const Int length =
        trial.note(std::max<Int>(1, least && trial.random().one_in(2) ? least : queried));
    work.assign(length + rows + 1, T(mark)); // OpenBLAS's complex gemv reads past the end of a row
    call(work.data(), length);
    trial.expect("the entry past WORK", static_cast<Int>(std::real(work[length])), mark);
}

#endif
