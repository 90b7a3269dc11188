// Hermitian matrices with known eigenvalues, and the errors of their computed eigenvectors.
#ifndef SPILLWAY_TESTS_BLAS_SPECTRUM_H
#define SPILLWAY_TESTS_BLAS_SPECTRUM_H

#include "tests/programs/blas/operand.h"

#include <algorithm>
#include <vector>

using Wide = std::complex<double>;

// A = H*D*H, where D is diagonal and H = I - 2*u*u' is a reflection or the identity.
template <class T> class Spectrum
{
  public:
    // No eigenvalue is above 1 in magnitude, or within 0.05 of 0, 0.5 or -0.5.
    Spectrum(Random &random, Int order, bool clustered, bool diagonal) : d(order), u(order)
    {
        const double jitter = 4 * std::numeric_limits<Real<T>>::epsilon();
        double square = 0;
        for (Int i = 0; i < order; i++) {
            const double middle = 0.5 * static_cast<double>(random.below(4)) - 0.75;
            d[i] = middle + random.value<double>() * (clustered ? jitter : 0.2);
            u[i] = diagonal ? Wide(0) : Wide(random.value<T>());
            square += std::norm(u[i]);
        }
        for (Int i = 0; !diagonal && i < order; i++) {
            u[i] /= std::sqrt(square);
            weighted += d[i] * std::norm(u[i]);
        }
    }

    Wide at(Int i, Int j) const
    {
        const Wide entry = u[i] * std::conj(u[j]) * (4 * weighted - 2 * (d[i] + d[j]));
        return i == j ? d[i] + entry.real() : entry;
    }

    std::vector<double> sorted() const
    {
        std::vector<double> values = d;
        std::sort(values.begin(), values.end());
        return values;
    }

    // The lengths of (A*Z - Z*W)*x and of (Z'*Z - I)*x, for a random x of length 1.
    std::pair<double, double> errors(Random &random, Operand<T> &z,
                                     const std::vector<double> &w) const
    {
        const auto order = static_cast<Int>(d.size()), count = static_cast<Int>(w.size());
        std::vector<double> x(count);
        std::vector<Wide> zx(order), zwx(order);
        for (Int j = 0; j < count; j++) {
            x[j] = (random.one_in(2) ? 1 : -1) / std::sqrt(count);
            for (Int i = 0; i < order; i++) {
                zx[i] += Wide(z.at(i, j)) * x[j];
                zwx[i] += Wide(z.at(i, j)) * (w[j] * x[j]);
            }
        }
        double residual = 0, skew = 0;
        for (Int i = 0; i < order; i++) {
            Wide sum = -zwx[i];
            for (Int j = 0; j < order; j++)
                sum += at(i, j) * zx[j];
            residual += std::norm(sum);
        }
        for (Int j = 0; j < count; j++) {
            Wide sum = -x[j];
            for (Int i = 0; i < order; i++)
                sum += std::conj(Wide(z.at(i, j))) * zx[i];
            skew += std::norm(sum);
        }
        return {std::sqrt(residual), std::sqrt(skew)};
    }

  private:
    std::vector<double> d;
    std::vector<Wide> u;
    double weighted = 0; // u'*D*u
};

#endif
