// Trials of QR and least squares, on matrices whose factors hardly depend on rounding.
#ifndef SPILLWAY_TESTS_BLAS_QR_TRIALS_H
#define SPILLWAY_TESTS_BLAS_QR_TRIALS_H

#include "tests/programs/blas/choices.h"

#include <numeric>

template <class T> constexpr double ROUNDING = 500 * std::numeric_limits<Real<T>>::epsilon();

template <class T> std::pair<Int, Int> any_shape(Trial<T> &trial)
{
    Int m = trial.size(), n = trial.random().one_in(4) ? trial.note(m) : trial.size();
    if (!trial.skew(m, {&n}, 3))
        trial.skew(n, {&m}, 4);
    return {m, n};
}

// The numbers from 0 up to `count`, in a random order.
template <class T> std::vector<Int> shuffled(Trial<T> &trial, Int count)
{
    std::vector<Int> numbers(count);
    std::iota(numbers.begin(), numbers.end(), 0);
    for (Int i = 0; i < count; i++)
        std::swap(numbers[i], numbers[trial.random().below(i + 1)]);
    return numbers;
}

template <class T> void give_full_rank(Trial<T> &trial, Operand<T> &a, Int m, Int n)
{
    shrink(a, std::max(m, n));
    for (Int i = 0; i < std::min(m, n); i++)
        a.at(i, i) = T(2) + trial.random().template value<T>() / T(2);
}

template <class T> void scale_by(Operand<T> &a, double scale)
{
    a.each([=](T &entry) { entry *= static_cast<Real<T>>(scale); });
}

// Makes the first `count` columns reflectors, some of which do nothing, and returns TAU.
template <class T> std::vector<T> make_reflectors(Trial<T> &trial, Operand<T> &a, Int m, Int count)
{
    std::vector<T> tau(count + 1);
    for (Int j = 0; j < count; j++) {
        double square = 1;
        for (Int i = j + 1; i < m; i++)
            square += std::norm(a.at(i, j) /= static_cast<Real<T>>(std::sqrt(m)));
        const T turn = is_complex<T> ? T(1) + trial.random().template value<T>() / T(2) : T(1);
        tau[j] = trial.random().one_in(9) ? T(0) : (T(1) + turn / std::abs(turn)) / Real<T>(square);
    }
    return tau;
}

template <class T> void geqrf(Trial<T> &trial)
{
    const auto [m, n] = any_shape(trial);
    Operand<T> a(trial.result_setting(), m, n, false);
    give_full_rank(trial, a, m, n);
    if (const Int zero = breakdown(trial, n); zero >= 0)
        for (Int i = 0; i < m; i++)
            a.at(i, zero) = 0;
    std::vector<T> tau(std::min(m, n) + 1);
    Int info = -99;
    with_work(trial, n, 0, [&, m = m, n = n](T *work, Int length) {
        trial.call({&a}, {}, m, n, a.data(), a.ld(), tau.data(), work, length, &info);
    });
    trial.expect("INFO", info, 0);
    trial.compare_numbers("TAU's error", tau, ROUNDING<T>);
    trial.compare(a);
}

template <class T> void orgqr(Trial<T> &trial)
{
    const auto [one, other] = any_shape(trial);
    const Int m = std::max(one, other), n = std::min(one, other);
    const Int k = trial.note(trial.random().one_in(2) ? n : trial.random().below(n + 1));
    Operand<T> a(trial.result_setting(), m, n, false);
    std::vector<T> tau = make_reflectors(trial, a, m, k);
    Int info = -99;
    with_work(trial, n, 0, [&](T *work, Int length) {
        trial.call({&a}, {}, m, n, k, a.data(), a.ld(), tau.data(), work, length, &info);
    });
    trial.expect("INFO", info, 0);
    trial.compare(a);
}

template <class T> void ormqr(Trial<T> &trial)
{
    const Flag side = trial.flag("LR", LEFT), trans = trial.flag(is_complex<T> ? "NC" : "NT", 0);
    const auto [m, n] = any_shape(trial);
    const Int order = side.is('L') ? m : n, most = std::min(m, n);
    const Int k = trial.note(trial.random().one_in(2) ? most : trial.random().below(most + 1));
    Operand<T> a(trial.setting(), order, k, false, Part::below_diagonal);
    Operand<T> c(trial.result_setting(), m, n, false);
    std::vector<T> tau = make_reflectors(trial, a, order, k);
    Int info = -99;
    with_work(trial, side.is('L') ? n : m, 0, [&, m = m, n = n](T *work, Int length) {
        trial.call({&c}, {&a}, side, trans, m, n, k, a.data(), a.ld(), tau.data(), c.data(), c.ld(),
                   work, length, &info);
    });
    trial.expect("INFO", info, 0);
    trial.compare(c);
}

// So near the ends of the range that LAPACK's least squares scales the matrix, or else 1.
template <class T> double scale_near_the_end(Trial<T> &trial)
{
    const int exponent = std::numeric_limits<Real<T>>::max_exponent - 12;
    return trial.note(
        std::ldexp(1, std::array{0, 0, 0, exponent, 12 - exponent}[trial.random().below(5)]));
}

template <class T> std::vector<T> top_of(Operand<T> &b, Int rows, Int columns)
{
    std::vector<T> entries;
    for (Int j = 0; j < columns; j++)
        entries.insert(entries.end(), &b.at(0, j), &b.at(0, j) + rows);
    return entries;
}

template <class T> void gels(Trial<T> &trial)
{
    const Flag trans = trial.flag(is_complex<T> ? "NC" : "NT", 0);
    const auto [m, n] = any_shape(trial);
    const Int shorter = std::min(m, n), zero = breakdown(trial, shorter);
    Int sides = std::min(trial.size(), shorter + 1);
    trial.thin_out(sides);
    Operand<T> a(trial.setting(), m, n + 1, false),
        b(trial.setting(), std::max(m, n), sides, false);
    give_full_rank(trial, a, m, n);
    for (Int i = 0; zero >= 0 && i < std::max(m, n); i++)
        (m >= n ? a.at(i, zero) : a.at(zero, i)) = 0;
    const double scale = scale_near_the_end(trial);
    scale_by(a, scale);
    scale_by(b, scale);
    Int info = -99;
    with_work(trial, shorter + std::max(shorter, sides), 0, [&, m = m, n = n](T *work, Int length) {
        trial.call({&a, &b}, {}, trans, m, n, sides, a.data(), a.ld(), b.data(), b.ld(), work,
                   length, &info);
    });
    trial.compare("INFO", {info});
    if (info == 0)
        trial.compare_numbers("X's error", top_of(b, trans.is('N') ? n : m, sides), ROUNDING<T>);
    if (info == 0 && scale == 1) {
        trial.compare(a);
        trial.compare(b);
    }
}

template <class T> void gelsd(Trial<T> &trial)
{
    const auto [m, n] = any_shape(trial);
    const Int shorter = std::min(m, n);
    Int sides = 1 + std::min(trial.size(), shorter) / 4;
    trial.thin_out(sides);
    Operand<T> a(trial.setting(), m, n + 1, false),
        b(trial.setting(), std::max(m, n), sides, false);
    give_full_rank(trial, a, m, n);
    const Int repeats = trial.note(trial.random().one_in(2) ? shorter / 3 : 0);
    for (Int j = 0; j < repeats; j++)
        for (Int i = 0; i < std::max(m, n); i++)
            m >= n ? a.at(i, 3 * j + 1) = a.at(i, 3 * j) : a.at(3 * j + 1, i) = a.at(3 * j, i);
    // The library's own solver overflows on a huge matrix of low rank.
    const double scale = repeats > 0 ? 1 : scale_near_the_end(trial);
    scale_by(a, scale);
    scale_by(b, scale);
    std::vector<Real<T>> values(shorter + 1), reals((200 + 3 * sides) * (shorter + 26) + 3000);
    std::vector<Int> integers(60 * shorter + 1);
    Int rank = -99, info = -99;
    with_work(trial, 0, shorter, [&, m = m, n = n](T *work, Int length) {
        const auto call = [&](auto... rest) {
            trial.call({&a, &b}, {}, m, n, sides, a.data(), a.ld(), b.data(), b.ld(), values.data(),
                       Real<T>(1e-3), &rank, work, length, rest..., integers.data(), &info);
        };
        if constexpr (is_complex<T>)
            call(reals.data());
        else
            call();
    });
    trial.expect("INFO", info, 0);
    trial.expect("RANK", rank, shorter - repeats);
    trial.compare_numbers("a singular value's error", values, ROUNDING<T>);
    trial.compare_numbers("X's error", top_of(b, n, sides), ROUNDING<T>);
}

// R's dqrdc2, or its dqrls. Some columns are zero, or repeat an earlier one.
template <bool solves> void linpack_qr(Trial<double> &trial)
{
    const auto [rows, columns] = any_shape(trial);
    const Int m = rows + 1, n = columns + 1, sides = trial.note(1 + trial.random().below(9));
    Operand<double> x(trial.setting(solves), m, n, false), y(trial.setting(true), m, sides, false);
    const Int one_in = trial.note(std::array<Int, 3>{2, 12, 1 << 20}[trial.random().below(3)]);
    shrink(x, std::max(m, n));
    for (Int j = 0, kept = 0; j < n; j++) {
        if (const Int earlier = trial.random().below(j + 1); trial.random().one_in(one_in))
            for (Int i = 0; i < m; i++)
                x.at(i, j) = earlier < j ? x.at(i, earlier) : 0;
        else if (kept < m)
            x.at(kept++, j) = trial.random().one_in(2) ? 2 : -2;
    }
    std::vector<Int> pivots(n);
    std::iota(pivots.begin(), pivots.end(), 1);
    std::vector<double> qraux(n), work(size_t{2} * n);
    Int rank = -99;
    if constexpr (solves) {
        Operand<double> b(trial.setting(true), n, sides, false),
            residuals(trial.setting(true), m, sides, false);
        Operand<double> qty(trial.setting(true), m, sides, false);
        trial.call({&x, &b, &residuals, &qty}, {&y}, x.data(), m, n, y.data(), sides, 1e-7,
                   b.data(), residuals.data(), qty.data(), &rank, pivots.data(), qraux.data(),
                   work.data());
        trial.compare(b);
        trial.compare(residuals);
        trial.compare(qty);
        trial.watch({&x}, {}, [] {});
    } else {
        trial.call({&x}, {}, x.data(), x.ld(), m, n, 1e-7, &rank, qraux.data(), pivots.data(),
                   work.data());
    }
    trial.compare("the rank", {rank});
    trial.compare("a pivot", pivots);
    // Below the rank, a negligible column holds only what rounding left.
    trial.compare_numbers("an error in R", top_of(x, rank, n), ROUNDING<double>);
    trial.compare_numbers("an error in Q", top_of(x, m, rank), ROUNDING<double>);
    qraux.resize(rank);
    trial.compare_numbers("QRAUX's error", qraux, ROUNDING<double>);
}

#endif
