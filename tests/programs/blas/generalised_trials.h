// Trials of syevx and of the generalised eigensolvers. A is built so that the eigenvalues are
// known.
#ifndef SPILLWAY_TESTS_BLAS_GENERALISED_TRIALS_H
#define SPILLWAY_TESTS_BLAS_GENERALISED_TRIALS_H

#include "tests/programs/blas/eigen_trials.h"
#include "tests/programs/blas/svd_trials.h"

// B = L*L', where L = I + f*f' is Hermitian and f has length 1, so inverse(L) = I - f*f'/2.
// With C for the standard problem, A is L*C*L for the first type and inverse(L)*C*inverse(L) for
// the others.
template <class T> struct Pencil {
    Pencil(Trial<T> &trial, Int order, bool has_b)
        : spectrum(trial.random(), order, trial.note(trial.random().one_in(3)),
                   trial.note(trial.random().one_in(8))),
          order(order), type(trial.note(1 + trial.random().below(3))),
          negative(has_b ? breakdown(trial, order) : -1),
          f(has_b ? unit_vector<T>(trial.random(), order) : std::vector<Wide>(order))
    {
    }

    void fill(Flag uplo, Operand<T> &a, Operand<T> &b) const
    {
        const std::vector<Wide> cf =
            times([&](Int i, Int j) { return spectrum.at(i, j); }, order, f);
        const double weight = type == 1 ? 1 : -0.5, fcf = std::real(dot(f, cf));
        for (Int j = 0; j < order; j++) {
            for (Int i = uplo.is('U') ? 0 : j; i < (uplo.is('U') ? j + 1 : order); i++) {
                const Wide ff = f[i] * std::conj(f[j]);
                const Wide entry = spectrum.at(i, j) +
                                   weight * (f[i] * std::conj(cf[j]) + cf[i] * std::conj(f[j])) +
                                   weight * weight * fcf * ff;
                a.at(i, j) = narrowed<T>(i == j ? entry.real() : entry);
                b.at(i, j) = narrowed<T>(i != j          ? 3.0 * ff
                                         : i == negative ? -1
                                                         : 1 + 3 * ff.real());
            }
        }
    }

    // Takes the eigenvectors back to those of C, and judges them as such.
    void judge_results(Trial<T> &trial, Int first, const std::vector<Real<T>> &w,
                       Operand<T> *z) const
    {
        for (Int j = 0; z && j < static_cast<Int>(w.size()); j++) {
            const std::vector<Wide> column(&z->at(0, j), &z->at(0, j) + order);
            const Wide along = dot(f, column) * (type == 3 ? -0.5 : 1);
            for (Int i = 0; i < order; i++)
                z->at(i, j) = narrowed<T>(column[i] + along * f[i]);
        }
        judge(trial, spectrum, first, w, 1, z);
    }

    Int info() const
    {
        return negative < 0 ? 0 : order + negative + 1;
    }

    const Spectrum<T> spectrum;
    const Int order, type, negative;

    static Wide dot(const std::vector<Wide> &x, const std::vector<Wide> &y)
    {
        Wide sum = 0;
        for (size_t i = 0; i < x.size(); i++)
            sum += std::conj(x[i]) * y[i];
        return sum;
    }

    std::vector<Wide> f;
};

// sygvd if it divides and conquers, or else sygv.
template <class T, bool divides> void generalised_in_place(Trial<T> &trial)
{
    const Flag job = trial.flag("VVVN", 0), uplo = trial.flag("UL", UPPER);
    const Int n = trial.size(), rows = std::max<Int>(n, 1);
    const Pencil<T> pencil(trial, n, true);
    Operand<T> a(trial.setting(), n, n + 1, false, job.is('V') ? Part::whole : triangle(uplo));
    Operand<T> b(trial.setting(), n, n + 1, false, triangle(uplo));
    fill_with_nan(a);
    pencil.fill(uplo, a, b);
    const Int real_count = 2 * rows * rows + 5 * rows + 1, integer_count = 5 * rows + 3;
    std::vector<Real<T>> w(rows), reals(is_complex<T> ? real_count : 0);
    std::vector<Int> integers(integer_count);
    Int info = -99;
    with_work(trial, 0, rows, [&](T *work, Int length) {
        const auto call = [&](auto... rest) {
            trial.call({&a, &b}, {}, pencil.type, job, uplo, n, a.data(), a.ld(), b.data(), b.ld(),
                       w.data(), work, length, rest..., &info);
        };
        if constexpr (divides && is_complex<T>)
            call(reals.data(), real_count, integers.data(), integer_count);
        else if constexpr (divides)
            call(integers.data(), integer_count);
        else if constexpr (is_complex<T>)
            call(reals.data());
        else
            call();
    });
    trial.expect("INFO", info, pencil.info());
    if (pencil.info() != 0)
        return;
    trial.compare(b);
    w.resize(n);
    pencil.judge_results(trial, 0, w, job.is('V') ? &a : nullptr);
}

// sygvx if it has a B, or else syevx.
template <class T, bool has_b> void eigen_selected(Trial<T> &trial)
{
    const Flag job = trial.flag("VVVN", 0), uplo = trial.flag("UL", UPPER);
    const Int n = trial.size(), rows = std::max<Int>(n, 1);
    const Pencil<T> pencil(trial, n, has_b);
    const Selection chosen = select(trial, pencil.spectrum.sorted());
    const Int count = trial.note(chosen.last - chosen.first + 1);
    const Real<T> tolerance =
        trial.random().one_in(4) ? std::numeric_limits<Real<T>>::epsilon() : 0;
    Operand<T> a(trial.setting(), n, n + 1, false, triangle(uplo)),
        b(trial.setting(), n, n + 1, false, triangle(uplo));
    Operand<T> z(trial.result_setting(), job.is('V') ? n : 0, count + 1, false);
    fill_with_nan(z);
    pencil.fill(uplo, a, b);
    const Int mark = 7;
    std::vector<Real<T>> w(rows), reals(7 * rows + 1, mark);
    std::vector<Int> integers(5 * rows + 1, mark), failures(rows, mark);
    Int found = -99, info = -99;
    with_work(trial, (is_complex<T> ? 2 : 8) * rows, rows, [&](T *work, Int length) {
        const auto call = [&](auto... start) {
            const auto finish = [&](auto... rest) {
                trial.call({&a, &b, &z}, {}, start..., Real<T>(chosen.lower), Real<T>(chosen.upper),
                           chosen.first, chosen.last, tolerance, &found, w.data(), z.data(), z.ld(),
                           work, length, rest..., integers.data(), failures.data(), &info);
            };
            if constexpr (is_complex<T>)
                finish(reals.data());
            else
                finish();
        };
        if constexpr (has_b)
            call(pencil.type, job, chosen.range, uplo, n, a.data(), a.ld(), b.data(), b.ld());
        else
            call(job, chosen.range, uplo, n, a.data(), a.ld());
    });
    trial.expect("INFO", info, pencil.info());
    trial.expect("the entries past the work arrays", Int(reals.back()) + integers.back(), 2 * mark);
    trial.expect("M", found, pencil.info() == 0 ? count : 0);
    if (pencil.info() != 0)
        return;
    trial.compare(b);
    failures.resize(job.is('V') && n > 1 ? count : 0);
    trial.compare("IFAIL", failures);
    w.resize(count);
    pencil.judge_results(trial, chosen.first - 1, w, job.is('V') ? &z : nullptr);
}

#endif
