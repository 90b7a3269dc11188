// Trials of the eigensolvers, which are judged against known eigenvalues.
#ifndef SPILLWAY_TESTS_BLAS_EIGEN_TRIALS_H
#define SPILLWAY_TESTS_BLAS_EIGEN_TRIALS_H

#include "tests/programs/blas/choices.h"
#include "tests/programs/blas/spectrum.h"

#include <array>

// Which eigenvalues a call asks for, in LAPACK's arguments and as a run of the sorted ones.
struct Selection {
    Flag range;
    double lower, upper;
    Int first, last; // counted from 1
};

template <class T> Selection select(Trial<T> &trial, const std::vector<double> &values)
{
    const std::array<double, 5> gaps = {-2, -0.5, 0, 0.5, 2};
    const auto n = static_cast<Int>(values.size());
    const Int gap = trial.random().below(4);
    Selection chosen = {trial.flag("AAVI", 0), gaps[gap],
                        gaps[gap + 1 + trial.random().below(4 - gap)], 1, n};
    const auto count_below = [&](double bound) {
        return static_cast<Int>(std::lower_bound(values.begin(), values.end(), bound) -
                                values.begin());
    };
    if (chosen.range.is('V')) {
        chosen.first = count_below(chosen.lower) + 1;
        chosen.last = count_below(chosen.upper);
    } else if (chosen.range.is('I') && n > 0 && !trial.random().one_in(4)) {
        chosen.first = 1 + trial.random().below(n);
        chosen.last = chosen.first + trial.random().below(n - chosen.first + 1);
    }
    return chosen;
}

template <class T>
void fill_triangle(Operand<T> &a, Flag uplo, Int n, const Spectrum<T> &spectrum, double scale)
{
    for (Int j = 0; j < n; j++) {
        for (Int i = uplo.is('U') ? 0 : j; i < (uplo.is('U') ? j + 1 : n); i++) {
            if constexpr (is_complex<T>)
                a.at(i, j) = T(scale * spectrum.at(i, j));
            else
                a.at(i, j) = T(scale * spectrum.at(i, j).real());
        }
    }
}

// `w` should be the sorted eigenvalues from the `first`, and `z` their vectors unless it is null.
template <class T>
void judge(Trial<T> &trial, const Spectrum<T> &spectrum, Int first, const std::vector<Real<T>> &w,
           double scale, Operand<T> *z)
{
    const std::vector<double> known = spectrum.sorted();
    // LAPACK's own tests allow as much.
    const double allowed = 50 * static_cast<double>(std::max<size_t>(known.size(), 1)) *
                           std::numeric_limits<Real<T>>::epsilon();
    std::vector<double> values(w.size());
    for (size_t j = 0; j < w.size(); j++) {
        values[j] = w[j] / scale;
        trial.expect_below("an eigenvalue's error", std::abs(values[j] - known[first + j]),
                           allowed);
        trial.expect("the order of two eigenvalues", j == 0 || w[j - 1] <= w[j], true);
    }
    if (!z)
        return;
    const auto [residual, skew] = spectrum.errors(trial.random(), *z, values);
    trial.expect_below("the residual", residual, allowed);
    trial.expect_below("the loss of orthogonality", skew, allowed);
}

template <class T> void eigen(Trial<T> &trial)
{
    Random &random = trial.random();
    const Flag job = trial.flag("VVVN", 0), uplo = trial.flag("UL", UPPER);
    const Int n = trial.size();
    const bool clustered = trial.note(random.one_in(3)), diagonal = trial.note(random.one_in(8));
    const Spectrum<T> spectrum(random, n, clustered, diagonal);
    const std::vector<double> known = spectrum.sorted();
    const Selection chosen = select(trial, known);
    const Int count = trial.note(chosen.last - chosen.first + 1);
    // LAPACK's own bisection is inaccurate for a tiny matrix with clusters.
    const double scale = extreme_scale(trial, clustered);
    // OpenBLAS's complex gemv reads one entry past the end of a row, so there is a spare column.
    Operand<T> a(trial.setting(), n, n + 1, false, triangle(uplo));
    Operand<T> z(trial.result_setting(), job.is('V') ? n : 0, std::max<Int>(count, 1), false);
    fill_with_nan(z);
    fill_triangle(a, uplo, n, spectrum, scale);

    const Int mark = 7, rows = std::max<Int>(n, 1);
    std::vector<Real<T>> w(rows), reals(24 * rows + 1, mark);
    std::vector<T> work(1);
    std::vector<Int> support(size_t{2} * rows, -1), integers(10 * rows + 1, mark);
    Int found = -99, info = -99;
    const auto solve = [&](Int length) {
        const auto call = [&](auto... rest) {
            trial.call({&a, &z}, {}, job, chosen.range, uplo, n, a.data(), a.ld(),
                       Real<T>(scale * chosen.lower), Real<T>(scale * chosen.upper), chosen.first,
                       chosen.last, Real<T>(0), &found, w.data(), z.data(), z.ld(), support.data(),
                       work.data(), length, rest..., integers.data(), Int(10 * rows), &info);
        };
        if constexpr (is_complex<T>)
            call(reals.data(), Int(24 * rows));
        else
            call();
    };
    const auto lengths = [&] {
        return std::vector<Int>{info, Int(std::real(work[0])), Int(reals[0]), integers[0]};
    };
    solve(-1);
    trial.compare("the workspace query's answer", lengths());
    const Int length = random.one_in(2) ? Int(std::real(work[0])) : (is_complex<T> ? 2 : 26) * rows;
    work.assign(length + rows, T(mark)); // with a spare column too
    reals[0] = integers[0] = mark;
    solve(length);
    trial.compare_ending(lengths());
    trial.expect("the entries past the work arrays",
                 Int(std::real(work[length]) + reals.back()) + integers.back(), 3 * mark);
    trial.expect("M", found, count);
    if (trial.failed())
        return;

    w.resize(count);
    judge(trial, spectrum, chosen.first - 1, w, scale, job.is('V') ? &z : nullptr);
    // Each eigenvector has one entry, so rounding can't move its ends.
    if (job.is('V') && diagonal && !clustered)
        trial.compare("ISUPPZ", support);
}

// syevd if it divides and conquers, or else syev. The eigenvectors replace the matrix.
template <class T, bool divides> void eigen_in_place(Trial<T> &trial)
{
    Random &random = trial.random();
    const Flag job = trial.flag("VVVN", 0), uplo = trial.flag("UL", UPPER);
    const Int n = trial.size(), rows = std::max<Int>(n, 1);
    const bool clustered = trial.note(random.one_in(3)), diagonal = trial.note(random.one_in(8));
    const Spectrum<T> spectrum(random, n, clustered, diagonal);
    const double scale = extreme_scale(trial);
    Operand<T> a(trial.setting(), n, n + 1, false, job.is('V') ? Part::whole : triangle(uplo));
    fill_with_nan(a);
    fill_triangle(a, uplo, n, spectrum, scale);

    const Int mark = 7;
    std::vector<Real<T>> w(rows), reals(1);
    std::vector<T, OperandAllocator<T>> work(1);
    std::vector<Int> integers(1);
    Int info = -99;
    const auto solve = [&](Int length, Int real_count, Int integer_count) {
        const auto call = [&](auto... rest) {
            trial.call({&a}, {}, job, uplo, n, a.data(), a.ld(), w.data(), work.data(), length,
                       rest..., &info);
        };
        if constexpr (divides && is_complex<T>)
            call(reals.data(), real_count, integers.data(), integer_count);
        else if constexpr (divides)
            call(integers.data(), integer_count);
        else if constexpr (is_complex<T>)
            call(reals.data());
        else
            call();
    };
    solve(-1, -1, -1);
    trial.compare("the workspace query's answer", {info, Int(std::real(work[0]))});
    // The least that LAPACK allows.
    const bool needs_squares = divides && job.is('V');
    const Int square = needs_squares ? rows * rows : 0;
    const Int real_length = needs_squares ? 2 * square + 6 * rows + 1
                            : divides     ? 2 * rows + 1
                                          : 3 * rows - 1;
    const Int complex_length = needs_squares ? square + 2 * rows
                               : divides     ? rows + 1
                                             : 2 * rows - 1;
    const Int length = is_complex<T> ? complex_length : real_length;
    const Int real_count = needs_squares ? 2 * square + 5 * rows + 1
                           : divides     ? rows
                                         : 3 * rows - 2;
    const Int integer_count = needs_squares ? 5 * rows + 3 : 1;
    work.assign(length + rows, T(mark)); // with a spare column too
    reals.assign(real_count + 1, mark);
    integers.assign(integer_count + 1, mark);
    solve(length, real_count, integer_count);
    trial.compare_ending({info, Int(std::real(work[0])), integers[0]});
    trial.expect("the entries past the work arrays",
                 Int(std::real(work[length]) + reals.back()) + integers.back(), 3 * mark);
    w.resize(n);
    if (!trial.failed())
        judge(trial, spectrum, 0, w, scale, job.is('V') ? &a : nullptr);
}

#endif
