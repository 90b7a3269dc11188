// property SEED ROUNDS LARGEST_KIB [ROUTINE]
//
// Makes random calls to every routine in every precision, and compares their results with those of
// a plain run of the same command, read from standard input:
//
//     PLAIN_RUN=1 property 1 10 100 | LD_PRELOAD=libspillway.so property 1 10 100
//
// ROUTINE is a part of the names to run. FAMILY=eigen, orthogonal, companions, indefinite or
// linpack chooses those routines in place of the products and solvers. The last needs R's library.
// AWKWARD=1 adds skewed shapes, and operands that lie side by side in one allocation.
// AWKWARD=tall skews every shape that it can, and gives products long, unpadded columns.
// HOMES=malloc,mmap,stack,pool, or some of those, says where operands lie. The stack takes 96 MiB.
// Without HOMES, the heap is first filled with BALLAST_MIB of untouched blocks, or with 32 MiB.
// BLAS_PREFIX and BLAS_SUFFIX decorate the names; -DINTEGER=int64_t widens the integers.
#include "fortran_matrix.h"
#include "tests/programs/blas/companion_trials.h"
#include "tests/programs/blas/eigen_trials.h"
#include "tests/programs/blas/generalised_trials.h"
#include "tests/programs/blas/indefinite_trials.h"
#include "tests/programs/blas/pivoted_trials.h"
#include "tests/programs/blas/svd_trials.h"

#include <alloca.h>
#include <array>
#include <cstring>
#include <numeric>

using Matmul = void(FortranMatrix *result, FortranMatrix *left, FortranMatrix *right,
                    int tries_blas, int blas_limit, void *gemm);
extern "C" Matmul _gfortran_matmul_r4, _gfortran_matmul_r8;

namespace
{

// Gives each column one large entry, in a random row, so that rounding can't change a pivot.
// Returns the INFO to expect: one column may be all zero.
template <class T> Int plant_pivots(Trial<T> &trial, Operand<T> &a, Int m, Int n)
{
    const Int zero = breakdown(trial, std::min(m, n));
    std::vector<Int> rows(m);
    std::iota(rows.begin(), rows.end(), 0);
    for (Int i = 0; i < m; i++)
        if (const Int other = trial.random().below(i + 1); i != zero && other != zero)
            std::swap(rows[i], rows[other]);
    shrink(a, std::max(m, n));
    for (Int j = 0; j < std::min(m, n); j++)
        a.at(rows[j], j) = trial.random().one_in(2) ? 2 : -2;
    for (Int i = 0; zero >= 0 && i < m; i++)
        a.at(i, zero) = 0;
    return zero + 1;
}

template <class T> std::vector<Int> random_swaps(Trial<T> &trial, Int order)
{
    std::vector<Int> pivots(order + 1, -1);
    for (Int i = 0; i < order; i++)
        pivots[i] = 1 + i + trial.random().below(order - i);
    return pivots;
}

// Most of the skewed products have a result with long columns, as it is stored.
template <class T> std::array<Int, 3> product_sizes(Trial<T> &trial)
{
    Int m = trial.size(), n = trial.size(), k = trial.size();
    Int &run = trial.row_major() ? n : m, &runs = trial.row_major() ? m : n;
    if (!trial.skew(run, {&runs, &k}, 2) && !trial.skew(runs, {&run, &k}, 2))
        trial.skew(k, {&m, &n}, 3);
    return {m, n, k};
}

template <class T> void gemm(Trial<T> &trial)
{
    const Flag ta = trial.flag("NTC", NO_TRANS), tb = trial.flag("NTC", NO_TRANS);
    const auto [m, n, k] = product_sizes(trial);
    const T alpha = trial.template scalar<T>(8), beta = trial.template scalar<T>(3);
    Operand<T> a(trial.setting(), ta.is('N') ? m : k, ta.is('N') ? k : m, trial.row_major());
    Operand<T> b(trial.setting(), tb.is('N') ? k : n, tb.is('N') ? n : k, trial.row_major());
    Operand<T> c(trial.result_setting(), m, n, trial.row_major());
    if (beta == T(0))
        fill_with_nan(c);
    trial.call({&c}, {&a, &b}, ta, tb, m, n, k, alpha, a.data(), a.ld(), b.data(), b.ld(), beta,
               c.data(), c.ld());
    trial.compare(c);
}

template <class T>
FortranMatrix described(Operand<T> &matrix, Int rows, Int columns, bool row_major)
{
    const signed char real = 3;
    const ptrdiff_t down = row_major ? matrix.ld() : 1, across = row_major ? 1 : matrix.ld();
    return {matrix.data(),
            0,
            sizeof(T),
            0,
            2,
            real,
            0,
            sizeof(T),
            {{down, 0, rows - 1}, {across, 0, columns - 1}}};
}

// A row-major operand is what TRANSPOSE makes. The library is slow with those, so the product is
// shallow; and it would clear the result's padding, so there is none.
template <class T> void matmul(Trial<T> &trial)
{
    const bool ta = trial.note(trial.random().one_in(3)), tb = trial.note(trial.random().one_in(3));
    const auto [m, n, depth] = product_sizes(trial);
    const Int k = trial.note(2 + depth / 8);
    Operand<T> a(trial.setting(), m, k, ta), b(trial.setting(), k, n, tb);
    Operand<T> c(trial.setting(true), m, n, false);
    fill_with_nan(c);
    FortranMatrix left = described(a, m, k, ta), right = described(b, k, n, tb);
    FortranMatrix result = described(c, m, n, false);
    Matmul *const multiply = std::is_same_v<T, float> ? _gfortran_matmul_r4 : _gfortran_matmul_r8;
    trial.watch({&c}, {&a, &b}, [&] { multiply(&result, &left, &right, 0, 0, nullptr); });
    trial.compare(c);
}

// syrk, or herk if the scalars are real and the data is not; or the two with a B, whose ALPHA is
// complex.
template <class T, class Scalar, bool has_b = false> void rank_update(Trial<T> &trial)
{
    const bool hermitian = !std::is_same_v<T, Scalar>;
    const Flag uplo = trial.flag("UL", UPPER);
    Flag trans = trial.flag(hermitian ? "NC" : is_complex<T> ? "NT" : "NTC", NO_TRANS);
    if (trans.is('C'))
        trans.enumerator = CONJUGATE_TRANS;
    Int n = trial.size(), k = trial.size();
    trial.skew(k, {&n}, 4);
    const auto alpha = trial.template scalar<std::conditional_t<has_b, T, Scalar>>(8);
    const auto beta = trial.template scalar<Scalar>(3);
    Operand<T> a(trial.setting(), trans.is('N') ? n : k, trans.is('N') ? k : n, trial.row_major());
    Operand<T> c(trial.setting(), n, n, trial.row_major(), triangle(uplo));
    for (Int i = 0; hermitian && i < n; i++)
        c.at(i, i) = std::real(c.at(i, i));
    if (beta == Scalar(0))
        fill_with_nan(c);
    if constexpr (has_b) {
        Operand<T> b(trial.setting(), trans.is('N') ? n : k, trans.is('N') ? k : n,
                     trial.row_major());
        trial.call({&c}, {&a, &b}, uplo, trans, n, k, alpha, a.data(), a.ld(), b.data(), b.ld(),
                   beta, c.data(), c.ld());
        trial.compare(c);
    } else {
        trial.call({&c}, {&a}, uplo, trans, n, k, alpha, a.data(), a.ld(), beta, c.data(), c.ld());
        trial.compare(c);
    }
}

// trmm too.
template <class T> void trsm(Trial<T> &trial)
{
    const Flag side = trial.flag("LR", LEFT), uplo = trial.flag("UL", UPPER);
    const Flag trans = trial.flag("NTC", NO_TRANS), diag = trial.flag("NU", NON_UNIT);
    Int m = trial.size(), n = trial.size();
    Int &order = side.is('L') ? m : n;
    trial.skew(side.is('L') ? n : m, {&order}, 2);
    const T alpha = trial.template scalar<T>(8);
    Operand<T> a(trial.setting(), order, order, trial.row_major(), triangle(uplo, diag.is('U')));
    Operand<T> b(trial.result_setting(), m, n, trial.row_major());
    if (diag.is('U'))
        shrink(a, order);
    else
        condition(trial, a, order, false);
    trial.call({&b}, {&a}, side, uplo, trans, diag, m, n, alpha, a.data(), a.ld(), b.data(),
               b.ld());
    trial.compare(b);
}

// A unit diagonal is never read, and a zero on any other leaves B as it was.
template <class T> void trtrs(Trial<T> &trial)
{
    // OpenBLAS refuses these two in lower case.
    const Flag uplo = {trial.note(trial.random().one_in(2) ? 'U' : 'L'), 0};
    const Flag diag = {trial.note(trial.random().one_in(3) ? 'U' : 'N'), 0};
    const Flag trans = trial.flag("NTC", NO_TRANS);
    Int n = trial.size(), sides = trial.size();
    trial.skew(sides, {&n}, 3);
    const Int zero = diag.is('U') ? -1 : breakdown(trial, n);
    Operand<T> a(trial.setting(), n, n, false, triangle(uplo, diag.is('U')));
    Operand<T> b(trial.result_setting(), n, sides, false);
    if (diag.is('U'))
        shrink(a, n);
    else
        condition(trial, a, n, false);
    if (zero >= 0)
        a.at(zero, zero) = a.at(n - 1, n - 1) = 0;
    Int info = -99;
    trial.call({&b}, {&a}, uplo, trans, diag, n, sides, a.data(), a.ld(), b.data(), b.ld(), &info);
    trial.expect("INFO", info, zero + 1);
    trial.compare(b);
}

template <class T> void getrf(Trial<T> &trial)
{
    Int m = trial.size(), n = trial.random().one_in(3) ? trial.note(m) : trial.size();
    if (!trial.skew(m, {&n}, 3))
        trial.skew(n, {&m}, 4);
    Operand<T> a(trial.result_setting(), m, n, false);
    const Int wanted_info = plant_pivots(trial, a, m, n);
    std::vector<Int> pivots(std::max(m, n) + 1, -1);
    Int info = -99;
    trial.call({&a}, {}, m, n, a.data(), a.ld(), pivots.data(), &info);
    trial.expect("INFO", info, wanted_info);
    trial.compare("a pivot", pivots);
    trial.compare(a);
}

template <class T> void getrs(Trial<T> &trial)
{
    const Flag trans = trial.flag("NTC", NO_TRANS);
    Int n = trial.size(), sides = trial.size();
    trial.skew(sides, {&n}, 3);
    Operand<T> a(trial.setting(), n, n, false), b(trial.setting(), n, sides, false);
    condition(trial, a, n, false);
    std::vector<Int> pivots = random_swaps(trial, n);
    Int info = -99;
    trial.call({&b}, {&a}, trans, n, sides, a.data(), a.ld(), pivots.data(), b.data(), b.ld(),
               &info);
    trial.expect("INFO", info, 0);
    trial.compare("a pivot", pivots);
    trial.compare(b);
}

template <class T> void gesv(Trial<T> &trial)
{
    Int n = trial.size(), sides = trial.size();
    trial.thin_out(sides);
    Operand<T> a(trial.setting(), n, n, false), b(trial.setting(), n, sides, false);
    plant_pivots(trial, a, n, n);
    std::vector<Int> pivots(n + 1, -1);
    Int info = -99;
    trial.call({&a, &b}, {}, n, sides, a.data(), a.ld(), pivots.data(), b.data(), b.ld(), &info);
    trial.compare("INFO", {info});
    trial.compare("a pivot", pivots);
    trial.compare(a);
    trial.compare(b);
}

template <class T> void getri(Trial<T> &trial)
{
    const Int n = trial.size(), zero = breakdown(trial, n);
    Operand<T> a(trial.result_setting(), n, n, false);
    condition(trial, a, n, false);
    if (zero >= 0)
        a.at(zero, zero) = 0;
    std::vector<Int> pivots = random_swaps(trial, n);
    Int info = -99;
    T optimum = 0;
    trial.call({}, {&a}, n, a.data(), a.ld(), pivots.data(), &optimum, Int(-1), &info);
    const auto queried = static_cast<Int>(std::real(optimum));
    trial.compare("the workspace query's answer", {info, queried});

    const Int length = trial.note(std::max<Int>(1, trial.random().one_in(3) ? n : queried));
    std::vector<T> work(length + 1, T(7));
    trial.call({&a}, {}, n, a.data(), a.ld(), pivots.data(), work.data(), length, &info);
    trial.expect("INFO", info, zero + 1);
    trial.expect("the entry past WORK", static_cast<Int>(std::real(work.back())), 7);
    trial.compare(a);
}

enum class Cholesky { factor, solve, both };

template <class T, Cholesky step> void cholesky(Trial<T> &trial)
{
    const Flag uplo = trial.flag("UL", UPPER);
    const Int n = trial.size(), sides = step == Cholesky::factor ? 0 : trial.size();
    const Int negative = step == Cholesky::solve ? -1 : breakdown(trial, n);
    Operand<T> a(trial.setting(), n, n, false, triangle(uplo)), b(trial.setting(), n, sides, false);
    condition(trial, a, n, true);
    if (negative >= 0)
        a.at(negative, negative) = -1;
    Int info = -99;
    if (step == Cholesky::factor)
        trial.call({&a}, {}, uplo, n, a.data(), a.ld(), &info);
    else if (step == Cholesky::solve)
        trial.call({&b}, {&a}, uplo, n, sides, a.data(), a.ld(), b.data(), b.ld(), &info);
    else
        trial.call({&a, &b}, {}, uplo, n, sides, a.data(), a.ld(), b.data(), b.ld(), &info);
    trial.expect("INFO", info, negative + 1);
    // What a failed factorisation leaves behind depends on the library's block size.
    if (negative < 0)
        trial.compare(a);
    trial.compare(b);
}

struct Plan {
    uint64_t seed, rounds, largest_bytes;
    std::string only;
};

template <class T> struct Routine {
    const char *name;
    void (*run)(Trial<T> &); // null in a precision that it does not have
    int entries = 1;
};

template <class T> std::vector<Routine<T>> family_of(const std::string &family)
{
    const auto by_type = [](const char *real, const char *complex) {
        return is_complex<T> ? complex : real;
    };
    if (family == "eigen")
        return {{by_type("syev", "heev"), eigen_in_place<T, false>},
                {by_type("syevd", "heevd"), eigen_in_place<T, true>},
                {by_type("syevr", "heevr"), eigen<T>},
                {by_type("syevx", "heevx"), eigen_selected<T, false>},
                {by_type("sygv", "hegv"), generalised_in_place<T, false>},
                {by_type("sygvd", "hegvd"), generalised_in_place<T, true>},
                {by_type("sygvx", "hegvx"), eigen_selected<T, true>}};
    if (family == "orthogonal")
        return {{"geqrf", geqrf<T>},
                {by_type("orgqr", "ungqr"), orgqr<T>},
                {by_type("ormqr", "unmqr"), ormqr<T>},
                {"gels", gels<T>},
                {"gelsd", gelsd<T>},
                {"gesdd", svd<T, true>},
                {"gesvd", svd<T, false>},
                {"geqp3", geqp3<T>},
                {"gelsy", gelsy<T>},
                {"gelss", gelss<T>}};
    if (family == "indefinite")
        return {{"sytrf", indefinite_factors<T, false, false>},
                {"sysv", indefinite_factors<T, false, true>},
                {"sytrs", indefinite_solve<T, false>},
                {"sycon", indefinite_estimate<T, false>},
                {"hetrf", is_complex<T> ? indefinite_factors<T, true, false> : nullptr},
                {"hesv", is_complex<T> ? indefinite_factors<T, true, true> : nullptr},
                {"hetrs", is_complex<T> ? indefinite_solve<T, true> : nullptr},
                {"hecon", is_complex<T> ? indefinite_estimate<T, true> : nullptr}};
    if (family == "companions")
        return {{"gemv", gemv<T>, 3},
                {by_type("symv", "hemv"), symv<T>, 3},
                {"symm", symm<T>, 3},
                {"hemm", is_complex<T> ? symm<T> : nullptr, 3},
                {"trmm", trsm<T>, 3},
                {"syr2k", rank_update<T, T, true>, 3},
                {"her2k", is_complex<T> ? rank_update<T, Real<T>, true> : nullptr, 3},
                {"trtri", invert_triangle<T, false>},
                {"potri", invert_triangle<T, true>},
                {"gecon", estimate<T, Estimate::general>},
                {"pocon", estimate<T, Estimate::definite>},
                {"trcon", estimate<T, Estimate::triangular>}};
    if constexpr (std::is_same_v<T, double>)
        if (family == "linpack")
            return {{"qrdc2", linpack_qr<false>}, {"qrls", linpack_qr<true>}};
    if (!family.empty())
        return {};
    return {
        {"gemm", gemm<T>, 3},
        {"matmul", is_complex<T> ? nullptr : matmul<T>},
        {"syrk", rank_update<T, T>, 3},
        {"herk", is_complex<T> ? rank_update<T, Real<T>> : nullptr, 3},
        {"trsm", trsm<T>, 3},
        {"getrf", getrf<T>},
        {"getrs", getrs<T>},
        {"gesv", gesv<T>},
        {"getri", getri<T>},
        {"potrf", cholesky<T, Cholesky::factor>},
        {"potrs", cholesky<T, Cholesky::solve>},
        {"posv", cholesky<T, Cholesky::both>},
        {"trtrs", trtrs<T>},
    };
}

template <class T> int run_precision(const Plan &plan, char precision)
{
    const auto largest = static_cast<Int>(std::sqrt(plan.largest_bytes / sizeof(T)));
    int failures = 0;
    for (const Routine<T> &routine : family_of<T>(variable("FAMILY"))) {
        const std::string name = precision + std::string(routine.name);
        if (!routine.run || name.find(plan.only) == std::string::npos)
            continue;
        for (uint64_t round = 0; round < plan.rounds * routine.entries; round++) {
            const uint64_t seed = std::hash<std::string>()(name) + (plan.seed << 32) + round;
            Trial<T> trial(name, static_cast<Entry>(round % routine.entries), seed, largest);
            routine.run(trial);
            failures += trial.failed();
        }
    }
    return failures;
}

// Takes what the heap may have under a small limit, so that later allocations go to pools
// if nothing can be swapped.
void crowd_the_heap()
{
    [[maybe_unused]] static void *volatile ballast;
    const char *digits = getenv("BALLAST_MIB");
    const size_t blocks = digits ? strtoull(digits, nullptr, 10) : 32;
    for (size_t bytes = 1 << 20; bytes >= 4096; bytes /= 16)
        for (size_t block = 0; block < blocks; block++)
            ballast = malloc(bytes);
}

void read_homes(const char *names)
{
    for (const auto &[name, home] : {std::pair{"malloc", Home::malloc},
                                     {"mmap", Home::mmap},
                                     {"stack", Home::stack},
                                     {"pool", Home::pool}})
        if (strstr(names, name))
            homes.push_back(home);
}

} // namespace

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: property SEED ROUNDS LARGEST_KIB [ROUTINE]");
    const auto number = [&](int index) { return strtoull(argv[index], nullptr, 10); };
    const Plan plan = {number(1), number(2), 1024 * number(3), argc > 4 ? argv[4] : ""};
    const char *home_names = getenv("HOMES");
    stack_room.bytes = home_names && strstr(home_names, "stack") ? 96 << 20 : 0;
    stack_room.start = static_cast<char *>(alloca(stack_room.bytes + 1));
    if (home_names)
        read_homes(home_names);
    else if (!injector_allocate)
        crowd_the_heap();
    int failures = run_precision<float>(plan, 's');
    failures += run_precision<double>(plan, 'd');
    failures += run_precision<std::complex<float>>(plan, 'c');
    failures += run_precision<std::complex<double>>(plan, 'z');
    return failures > 0;
}
