// Trials of the SVD, which are judged by known singular values, residuals and orthogonality.
#ifndef SPILLWAY_TESTS_BLAS_SVD_TRIALS_H
#define SPILLWAY_TESTS_BLAS_SVD_TRIALS_H

#include "tests/programs/blas/qr_trials.h"
#include "tests/programs/blas/spectrum.h"

#include <functional>

using Entries = std::function<Wide(Int row, Int column)>;

inline std::vector<Wide> times(const Entries &a, Int rows, const std::vector<Wide> &x)
{
    std::vector<Wide> product(rows);
    for (size_t j = 0; j < x.size(); j++)
        for (Int i = 0; i < rows; i++)
            product[i] += a(i, static_cast<Int>(j)) * x[j];
    return product;
}

inline Entries adjoint(const Entries &a)
{
    return [a](Int i, Int j) { return std::conj(a(j, i)); };
}

inline double distance(const std::vector<Wide> &a, const std::vector<Wide> &b)
{
    double square = 0;
    for (size_t i = 0; i < a.size(); i++)
        square += std::norm(a[i] - b[i]);
    return std::sqrt(square);
}

template <class T> std::vector<Wide> unit_vector(Random &random, Int length)
{
    std::vector<Wide> x(length);
    for (Wide &entry : x)
        entry = random.value<T>();
    const double norm = distance(x, std::vector<Wide>(length));
    for (Wide &entry : x)
        entry /= norm;
    return x;
}

template <class T> T narrowed(Wide value)
{
    if constexpr (is_complex<T>)
        return T(value);
    else
        return T(value.real());
}

// A = (I - 2*u*u')*D*(I - 2*v*v'), where D's entries are spread, clustered, graded or partly zero.
template <class T> class KnownValues
{
  public:
    KnownValues(Trial<T> &trial, Int m, Int n)
        : d(std::min(m, n)), u(unit_vector<T>(trial.random(), m)),
          v(unit_vector<T>(trial.random(), n))
    {
        const Int kind = trial.note(trial.random().below(4));
        for (size_t i = 0; i < d.size(); i++) {
            const double spread = std::abs(trial.random().template value<double>());
            d[i] = std::array{spread, 1 - spread * ROUNDING<T> / 100, std::exp(-40 * spread),
                              spread < 0.5 ? 0 : spread}[kind];
            middle += std::conj(u[i]) * d[i] * v[i];
        }
    }

    Wide at(Int i, Int j) const
    {
        const auto count = static_cast<Int>(d.size());
        const Wide left = j < count ? u[i] * std::conj(u[j]) * d[j] : 0;
        const Wide right = i < count ? d[i] * v[i] * std::conj(v[j]) : 0;
        return (i == j ? d[i] : 0) - 2.0 * (left + right) + 4.0 * u[i] * middle * std::conj(v[j]);
    }

    std::vector<double> sorted() const
    {
        std::vector<double> values = d;
        std::sort(values.rbegin(), values.rend());
        return values;
    }

  private:
    std::vector<double> d;
    std::vector<Wide> u, v;
    Wide middle = 0; // u'*D*v
};

// `u` should have `count` orthonormal columns, with A*A'*u = u*S*S.
template <class T>
void judge_side(Trial<T> &trial, const Entries &a, Int m, Int n, const Entries &u, Int count,
                const std::vector<double> &values, double allowed)
{
    const std::vector<Wide> x = unit_vector<T>(trial.random(), count), ux = times(u, m, x);
    std::vector<Wide> scaled(count);
    for (size_t i = 0; i < std::min(values.size(), x.size()); i++)
        scaled[i] = x[i] * values[i] * values[i];
    trial.expect_below("the loss of orthogonality", distance(times(adjoint(u), count, ux), x),
                       allowed);
    trial.expect_below("one side's residual",
                       distance(times(a, m, times(adjoint(a), n, ux)), times(u, m, scaled)),
                       allowed);
}

// gesdd if it divides and conquers, or else gesvd.
template <class T, bool divides> void svd(Trial<T> &trial)
{
    const auto [rows, columns] = any_shape(trial);
    const Int m = rows, n = columns, shorter = std::min(m, n), longer = std::max(m, n);
    const bool is_skewed = longer > 300 && longer > 3 * shorter;
    const Flag job = trial.flag(is_skewed ? "SSON" : "ASON", 0);
    Flag left = job, right = divides ? job : trial.flag(is_skewed ? "SSON" : "ASON", 0);
    if (left.is('O') && right.is('O'))
        (m < n ? left : right).letter = 'S';
    const auto count_for = [&](Flag flag, Int all) {
        return flag.is('A') ? all : flag.is('N') ? 0 : shorter;
    };
    const Int in_u = left.is('O') ? 0 : count_for(left, m),
              in_vt = right.is('O') ? 0 : count_for(right, n);
    const KnownValues<T> known(trial, m, n);
    const double scale = extreme_scale(trial);
    // OpenBLAS's complex gemv reads one entry past the end of a row, so there are spare columns.
    Operand<T> a(trial.result_setting(), m, n + 1, false),
        u(trial.result_setting(), m, in_u + 1, false);
    Operand<T> vt(trial.result_setting(), in_vt, n + 1, false);
    fill_with_nan(u);
    fill_with_nan(vt);
    for (Int j = 0; j < n; j++)
        for (Int i = 0; i < m; i++)
            a.at(i, j) = narrowed<T>(scale * known.at(i, j));

    std::vector<Real<T>> s(shorter + 1),
        reals(is_complex<T> ? (5 * shorter + 2 * longer + 7) * shorter + 1 : 0);
    std::vector<Int> integers(8 * shorter + 1);
    Int info = -99;
    with_work(trial, 0, longer, [&](T *work, Int length) {
        const auto call = [&](auto... jobs) {
            const auto finish = [&](auto... rest) {
                trial.call({&a, &u, &vt}, {}, jobs..., m, n, a.data(), a.ld(), s.data(), u.data(),
                           u.ld(), vt.data(), vt.ld(), work, length, rest..., &info);
            };
            if constexpr (divides && is_complex<T>)
                finish(reals.data(), integers.data());
            else if constexpr (divides)
                finish(integers.data());
            else if constexpr (is_complex<T>)
                finish(reals.data());
            else
                finish();
        };
        if constexpr (divides)
            call(job);
        else
            call(left, right);
    });
    trial.expect("INFO", info, 0);
    if (shorter == 0)
        return;

    const double allowed = 50.0 * static_cast<double>(std::min<Int>(longer, 400)) *
                           std::numeric_limits<Real<T>>::epsilon();
    const std::vector<double> values = known.sorted();
    for (Int i = 0; i < shorter; i++)
        trial.expect_below("a singular value's error", std::abs(s[i] / scale - values[i]), allowed);
    const Entries given = [&](Int i, Int j) { return known.at(i, j); };
    const Entries us = [&](Int i, Int j) { return Wide((left.is('O') ? a : u).at(i, j)); };
    const Entries vts = [&](Int i, Int j) { return Wide((right.is('O') ? a : vt).at(i, j)); };
    judge_side(trial, given, m, n, us, count_for(left, m), values, allowed);
    judge_side(trial, adjoint(given), n, m, adjoint(vts), count_for(right, n), values, allowed);
    if (left.is('N') || right.is('N'))
        return;
    const std::vector<Wide> x = unit_vector<T>(trial.random(), n);
    std::vector<Wide> middle = times(vts, shorter, x);
    for (Int i = 0; i < shorter; i++)
        middle[i] *= values[i];
    trial.expect_below("the residual", distance(times(us, m, middle), times(given, m, x)), allowed);
}

#endif
