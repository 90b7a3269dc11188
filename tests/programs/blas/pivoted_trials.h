// Trials of QR with column pivoting, and of the drivers gelsy and gelss.
#ifndef SPILLWAY_TESTS_BLAS_PIVOTED_TRIALS_H
#define SPILLWAY_TESTS_BLAS_PIVOTED_TRIALS_H

#include "tests/programs/blas/qr_trials.h"

#include <algorithm>

// The columns get lengths that rounding can't put in another order. Returns JPVT, which fixes some.
template <class T> std::vector<Int> plant_lengths(Trial<T> &trial, Operand<T> &a, Int m, Int n)
{
    const std::vector<Int> ranks = shuffled(trial, n);
    std::vector<Int> pivots(n + 1), order(n);
    for (Int j = 0, fixes = trial.note(m >= n && trial.random().one_in(3)); fixes && j < n; j++)
        pivots[j] = trial.random().one_in(5);
    const auto place = [&](Int j) { return pivots[j] ? j - n : ranks[j]; };
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](Int i, Int j) { return place(i) < place(j); });
    shrink(a, 100 * std::max(m, n));
    for (Int i = 0; i < n && m > 0; i++) // each large entry ends on the diagonal
        a.at(i % m, order[i]) = static_cast<Real<T>>(2 - static_cast<double>(ranks[order[i]]) / n);
    return pivots;
}

// Only complex routines have an RWORK, just before INFO.
template <class T, class Call> void with_reals(Int count, Call call)
{
    std::vector<Real<T>> reals(count + 1);
    if constexpr (is_complex<T>)
        call(reals.data());
    else
        call();
}

template <class T> void geqp3(Trial<T> &trial)
{
    const std::pair<Int, Int> shape = any_shape(trial);
    const Int m = std::max(shape.first, shape.second), n = std::min(shape.first, shape.second);
    Operand<T> a(trial.result_setting(), m, n, false);
    std::vector<Int> pivots = plant_lengths(trial, a, m, n);
    std::vector<T> tau(n + 1);
    Int info = -99;
    with_work(trial, 3 * n + 1, n, [&](T *work, Int length) {
        with_reals<T>(2 * n, [&](auto... reals) {
            trial.call({&a}, {}, m, n, a.data(), a.ld(), pivots.data(), tau.data(), work, length,
                       reals..., &info);
        });
    });
    trial.expect("INFO", info, 0);
    trial.compare("a pivot", pivots);
    trial.compare_numbers("TAU's error", tau, ROUNDING<T>);
    trial.compare_numbers("an error in Q or R", top_of(a, m, n), ROUNDING<T>);
}

template <class T> void gelsy(Trial<T> &trial)
{
    const std::pair<Int, Int> shape = any_shape(trial);
    const Int m = shape.first,
              n = trial.random().one_in(8) ? shape.second : std::min(m, shape.second);
    Int sides = 1 + std::min(trial.size(), n) / 4, rank = -99, info = -99;
    trial.thin_out(sides);
    Operand<T> a(trial.setting(), m, n + 1, false),
        b(trial.setting(), std::max(m, n), sides, false);
    std::vector<Int> pivots = plant_lengths(trial, a, m, n);
    const bool repeats = trial.note(m >= n && n > 1 && trial.random().one_in(2));
    for (Int i = 0; repeats && i < m; i++)
        a.at(i, 1) = a.at(i, 0) / Real<T>(4), pivots[1] = 0;
    const double scale = scale_near_the_end(trial);
    scale_by(a, scale);
    scale_by(b, scale);
    with_work(trial, 0, n, [&](T *work, Int length) {
        with_reals<T>(2 * n, [&](auto... reals) {
            trial.call({&a, &b}, {}, m, n, sides, a.data(), a.ld(), b.data(), b.ld(), pivots.data(),
                       Real<T>(1e-3), &rank, work, length, reals..., &info);
        });
    });
    trial.expect("INFO", info, 0);
    trial.expect("RANK", rank, std::min(m, n) - repeats);
    trial.compare("a pivot", pivots);
    trial.compare_numbers("X's error", top_of(b, n, sides), ROUNDING<T>);
    std::vector<double> triangle; // its rows may have other signs
    for (Int j = 0; j < rank; j++)
        for (Int i = 0; i <= j; i++)
            triangle.push_back(std::abs(a.at(i, j)) / scale);
    trial.compare_numbers("T's error", triangle, ROUNDING<T>);
}

// The length of A times the conjugate of a row of `vectors`.
template <class T>
double image_length(const std::vector<T> &a, Int m, Int n, Operand<T> &vectors, Int row)
{
    double square = 0;
    for (Int i = 0; i < m; i++) {
        std::complex<double> sum = 0;
        for (Int j = 0; j < n; j++)
            sum += std::complex<double>(a[size_t(j) * m + i]) *
                   std::conj(std::complex<double>(vectors.at(row, j)));
        square += std::norm(sum);
    }
    return std::sqrt(square);
}

template <class T> void gelss(Trial<T> &trial)
{
    const std::pair<Int, Int> shape = any_shape(trial);
    const Int m = shape.first, n = shape.second, shorter = std::min(m, n);
    Int sides = 1 + std::min(trial.size(), shorter) / 4, rank = -99, info = -99;
    trial.thin_out(sides);
    Operand<T> a(trial.setting(), m, n + 1, false),
        b(trial.setting(), std::max(m, n), sides, false);
    give_full_rank(trial, a, m, n);
    const bool repeats = trial.note(shorter > 1 && trial.random().one_in(2));
    for (Int i = 0; repeats && i < std::max(m, n); i++)
        m >= n ? a.at(i, 1) = a.at(i, 0) : a.at(1, i) = a.at(0, i);
    const std::vector<T> given = top_of(a, m, n);
    std::vector<Real<T>> values(shorter + 1);
    with_work(trial, 0, n, [&](T *work, Int length) {
        with_reals<T>(5 * shorter, [&](auto... reals) {
            trial.call({&a, &b}, {}, m, n, sides, a.data(), a.ld(), b.data(), b.ld(), values.data(),
                       Real<T>(1e-3), &rank, work, length, reals..., &info);
        });
    });
    trial.expect("INFO", info, 0);
    trial.expect("RANK", rank, shorter - repeats);
    trial.compare_numbers("a singular value's error", values, ROUNDING<T>);
    trial.compare_numbers("X's error", top_of(b, n, sides), ROUNDING<T>);
    // For a much wider A, the library itself leaves no vectors.
    for (Int i = 0; 2 * n < 3 * m && i < shorter; i += 1 + shorter / 4)
        trial.expect_below("a singular vector's error",
                           std::abs(image_length(given, m, n, a, i) - values[i]),
                           ROUNDING<T> * values[0]);
}

#endif
