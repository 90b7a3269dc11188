// Trials of the symmetric and Hermitian indefinite solvers, with pivots that rounding can't change.
#ifndef SPILLWAY_TESTS_BLAS_INDEFINITE_TRIALS_H
#define SPILLWAY_TESTS_BLAS_INDEFINITE_TRIALS_H

#include "tests/programs/blas/qr_trials.h"

template <class T> T &stored_entry(Operand<T> &a, Flag uplo, Int i, Int j)
{
    return uplo.is('L') == (i > j) ? a.at(i, j) : a.at(j, i);
}

template <class T> void make_small(Operand<T> &a, Int order, bool hermitian)
{
    shrink(a, order);
    for (Int i = 0; hermitian && i < order; i++)
        a.at(i, i) = std::real(a.at(i, i));
}

// Each row gets one large entry: on the diagonal, or shared with another row. One row may be zero.
template <class T> bool plant_pairs(Trial<T> &trial, Operand<T> &a, Flag uplo, Int order)
{
    const std::vector<Int> rows = shuffled(trial, order);
    const bool is_singular = breakdown(trial, order) >= 0;
    for (Int i = 0; is_singular && i < order; i++)
        stored_entry(a, uplo, rows[0], i) = 0;
    for (Int i = is_singular; i < order; i++) {
        const Int row = rows[i];
        i += i + 1 < order && trial.random().one_in(2);
        stored_entry(a, uplo, row, rows[i]) = trial.random().one_in(2) ? 2 : -2;
    }
    return is_singular;
}

template <class T, bool hermitian, bool solves> void indefinite_factors(Trial<T> &trial)
{
    const Flag uplo = trial.flag("UL", UPPER);
    Int n = trial.size(), sides = solves ? trial.size() : 0, info = -99;
    if (solves)
        trial.thin_out(sides);
    Operand<T> a(trial.setting(), n, n, false, triangle(uplo)), b(trial.setting(), n, sides, false);
    make_small(a, n, hermitian);
    const bool is_singular = plant_pairs(trial, a, uplo, n);
    std::vector<Int> pivots(n + 1, -1);
    with_work(trial, 1, n, [&](T *work, Int length) {
        if constexpr (solves)
            trial.call({&a, &b}, {}, uplo, n, sides, a.data(), a.ld(), pivots.data(), b.data(),
                       b.ld(), work, length, &info);
        else
            trial.call({&a}, {}, uplo, n, a.data(), a.ld(), pivots.data(), work, length, &info);
    });
    trial.expect("whether INFO is set", info != 0, is_singular);
    trial.compare("INFO", {info});
    trial.compare("a pivot", pivots);
    if (!is_singular) // the library's blocked and unblocked forms leave other entries there
        trial.compare(a);
    trial.compare(b);
}

// Gives A the form that sytrf leaves, and returns IPIV. The upper form runs from the last row up.
template <class T> std::vector<Int> make_factors(Trial<T> &trial, Operand<T> &a, Flag uplo, Int n)
{
    std::vector<Int> pivots(n + 1);
    const auto place = [&](Int step) { return uplo.is('L') ? step : n - 1 - step; };
    for (Int step = 0; step < n; step++) {
        const Int first = step;
        step += step + 1 < n && trial.random().one_in(2);
        const Int swapped = 1 + place(step + trial.random().below(n - step));
        pivots[place(first)] = pivots[place(step)] = step == first ? swapped : -swapped;
        stored_entry(a, uplo, place(first), place(step)) = 2;
    }
    return pivots;
}

template <class T, bool hermitian> void indefinite_solve(Trial<T> &trial)
{
    const Flag uplo = trial.flag("UL", UPPER);
    Int n = trial.size(), sides = 1 + trial.size() / 4, info = -99;
    trial.skew(sides, {&n}, 3);
    Operand<T> a(trial.setting(), n, n, false, triangle(uplo)), b(trial.setting(), n, sides, false);
    make_small(a, n, hermitian);
    std::vector<Int> pivots = make_factors(trial, a, uplo, n);
    trial.call({&b}, {&a}, uplo, n, sides, a.data(), a.ld(), pivots.data(), b.data(), b.ld(),
               &info);
    trial.expect("INFO", info, 0);
    trial.compare(b);
}

template <class T, bool hermitian> void indefinite_estimate(Trial<T> &trial)
{
    const Flag uplo = trial.flag("UL", UPPER);
    const Int n = trial.size();
    Operand<T> a(trial.setting(), n, n, false, triangle(uplo));
    make_small(a, n, hermitian);
    std::vector<Int> pivots = make_factors(trial, a, uplo, n), integers(n + 1);
    std::vector<T> work(size_t{3} * n + 1);
    std::vector<Real<T>> estimate = {-99};
    Int info = -99;
    const auto call = [&](auto... rest) {
        trial.call({}, {&a}, uplo, n, a.data(), a.ld(), pivots.data(), Real<T>(3), estimate.data(),
                   work.data(), rest..., &info);
    };
    if constexpr (is_complex<T>)
        call();
    else
        call(integers.data());
    trial.expect("INFO", info, 0);
    trial.compare_numbers("RCOND's error", estimate, ROUNDING<T>);
}

#endif
