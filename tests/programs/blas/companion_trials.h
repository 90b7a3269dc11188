// Trials of the routines that programs call around their products and solves.
#ifndef SPILLWAY_TESTS_BLAS_COMPANION_TRIALS_H
#define SPILLWAY_TESTS_BLAS_COMPANION_TRIALS_H

#include "tests/programs/blas/choices.h"

// A column, or a row whose leading dimension is the increment. OpenBLAS's complex gemv reads one
// entry past the end, so there is a spare one on each side.
template <class T> class Vector : public Operand<T>
{
  public:
    Vector(Trial<T> &trial, Int length)
        : Vector(trial, length, trial.random().one_in(2), trial.random().one_in(3))
    {
    }

    T *entries()
    {
        return this->data() + std::abs(increment());
    }

    void forget()
    {
        for (Int i = 0; i < length; i++)
            entries()[i * std::abs(increment())] = std::numeric_limits<Real<T>>::quiet_NaN();
    }

    Int increment() const
    {
        return (is_row ? this->ld() : 1) * (is_backward ? -1 : 1);
    }

  private:
    Vector(Trial<T> &trial, Int length, bool is_row, bool is_backward)
        : Operand<T>(trial.setting(), is_row ? 1 : length + 2, is_row ? length + 2 : 1, false),
          length(length), is_row(is_row), is_backward(is_backward)
    {
    }

    Int length;
    bool is_row, is_backward;
};

template <class T> void gemv(Trial<T> &trial)
{
    const Flag trans = trial.flag("NTC", NO_TRANS);
    Int m = trial.size(), n = trial.size();
    if (!trial.skew(m, {&n}, 3))
        trial.skew(n, {&m}, 3);
    const T alpha = trial.template scalar<T>(8), beta = trial.template scalar<T>(3);
    Operand<T> a(trial.setting(), m, n, trial.row_major());
    Vector<T> x(trial, trans.is('N') ? n : m), y(trial, trans.is('N') ? m : n);
    if (beta == T(0) && m > 0 && n > 0)
        y.forget();
    trial.call({&y}, {&a, &x}, trans, m, n, alpha, a.data(), a.ld(), x.entries(), x.increment(),
               beta, y.entries(), y.increment());
    trial.compare(y);
}

template <class T> void symv(Trial<T> &trial)
{
    const Flag uplo = trial.flag("UL", UPPER);
    const Int n = trial.size();
    const T alpha = trial.template scalar<T>(8), beta = trial.template scalar<T>(3);
    Operand<T> a(trial.setting(), n, n, trial.row_major(), triangle(uplo));
    Vector<T> x(trial, n), y(trial, n);
    if (beta == T(0))
        y.forget();
    trial.call({&y}, {&a, &x}, uplo, n, alpha, a.data(), a.ld(), x.entries(), x.increment(), beta,
               y.entries(), y.increment());
    trial.compare(y);
}

// hemm too.
template <class T> void symm(Trial<T> &trial)
{
    const Flag side = trial.flag("LR", LEFT), uplo = trial.flag("UL", UPPER);
    Int m = trial.size(), n = trial.size();
    Int &order = side.is('L') ? m : n;
    trial.skew(side.is('L') ? n : m, {&order}, 2);
    const T alpha = trial.template scalar<T>(8), beta = trial.template scalar<T>(3);
    Operand<T> a(trial.setting(), order, order, trial.row_major(), triangle(uplo));
    Operand<T> b(trial.setting(), m, n, trial.row_major());
    Operand<T> c(trial.result_setting(), m, n, trial.row_major());
    if (beta == T(0))
        fill_with_nan(c);
    trial.call({&c}, {&a, &b}, side, uplo, m, n, alpha, a.data(), a.ld(), b.data(), b.ld(), beta,
               c.data(), c.ld());
    trial.compare(c);
}

// trtri, or potri. A zero on the diagonal leaves the matrix as it was.
template <class T, bool squares> void invert_triangle(Trial<T> &trial)
{
    const Flag uplo = trial.flag("UL", UPPER), diag = trial.flag(squares ? "N" : "NNU", NON_UNIT);
    const Int n = trial.size(), zero = diag.is('U') ? -1 : breakdown(trial, n);
    Operand<T> a(trial.setting(), n, n + 1, false, triangle(uplo, diag.is('U')));
    if (diag.is('U'))
        shrink(a, n);
    else
        condition(trial, a, n, squares);
    if (zero >= 0)
        a.at(zero, zero) = 0;
    Int info = -99;
    if constexpr (squares)
        trial.call({&a}, {}, uplo, n, a.data(), a.ld(), &info);
    else
        trial.call({&a}, {}, uplo, diag, n, a.data(), a.ld(), &info);
    trial.expect("INFO", info, zero + 1);
    trial.compare(a);
}

enum class Estimate { general, definite, triangular };

// One column and one row of the inverse stand out, so that rounding can't steer the search
// elsewhere. Some factors are singular, or nearly so.
template <class T, Estimate kind> void estimate(Trial<T> &trial)
{
    const Flag norm = trial.random().one_in(3) ? Flag{'1', 0} : trial.flag("OI", 0);
    const Flag uplo = trial.flag("UL", UPPER), diag = trial.flag("N", NON_UNIT);
    const bool is_unit = kind == Estimate::triangular && trial.note(trial.random().one_in(4));
    const Int n = trial.size(), weak = breakdown(trial, n);
    Operand<T> a(trial.setting(), n, n, false,
                 kind == Estimate::general ? Part::whole : triangle(uplo, is_unit));
    if (is_unit)
        shrink(a, n);
    else
        condition(trial, a, n, kind == Estimate::definite);
    if (const Int low = n > 0 ? trial.random().below(n) : -1; low >= 0 && !is_unit)
        a.at(low, low) = Real<T>(1) / 64;
    if (weak >= 0 && !is_unit)
        a.at(weak, weak) = trial.random().one_in(2) ? 0 : std::numeric_limits<Real<T>>::min();
    std::vector<T> work(4 * n + 1), more(2 * n + 1);
    Real<T> reciprocal = -1;
    const Real<T> a_norm = 3;
    Int info = -99;
    if constexpr (kind == Estimate::triangular)
        trial.call({}, {&a}, norm, uplo, is_unit ? Flag{'U', 0} : diag, n, a.data(), a.ld(),
                   &reciprocal, work.data(), more.data(), &info);
    else
        trial.call({}, {&a}, kind == Estimate::general ? norm : uplo, n, a.data(), a.ld(), a_norm,
                   &reciprocal, work.data(), more.data(), &info);
    trial.expect("INFO", info, 0);
    trial.compare_numbers("RCOND's error", std::vector{reciprocal}, is_unit ? 0.2 : 1e-3);
}

#endif
