// One random call: its choices, the call itself, and the comparison with the plain run.
#ifndef SPILLWAY_TESTS_BLAS_TRIAL_H
#define SPILLWAY_TESTS_BLAS_TRIAL_H

#include "tests/programs/blas/operand.h"

#include <cctype>
#include <dlfcn.h>
#include <initializer_list>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

enum class Entry { fortran, column_major, row_major };

// A character for Fortran, and the same choice as a CBLAS enumerator.
struct Flag {
    char letter;
    int enumerator;

    bool is(char upper) const
    {
        return toupper(letter) == upper;
    }
};

inline std::string variable(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

// BLAS_SPELLING=bare makes dgemm_ into dgemm, and BLAS_SPELLING=capitals into DGEMM.
inline std::string respelled(std::string name)
{
    const std::string spelling = variable("BLAS_SPELLING");
    if (spelling.empty() || name.back() != '_')
        return name;
    name.pop_back();
    for (char &letter : name)
        letter = static_cast<char>(spelling == "capitals" ? toupper(letter) : letter);
    return name;
}

template <class T> class Trial
{
  public:
    Trial(const std::string &routine, Entry entry, uint64_t seed, Int largest)
        : generator(seed), routine(routine), entry(entry), largest(largest)
    {
        description << routine << " entry " << static_cast<int>(entry) << ":";
        if (is_awkward && generator.one_in(3))
            arena.emplace(4 * sizeof(T) * largest * largest, generator.one_in(2));
    }

    Random &random()
    {
        return generator;
    }

    Setting setting(bool packed = false)
    {
        return {generator, arena ? &*arena : nullptr, packed};
    }

    // Only a result with no padding is stored in pieces of columns by direct I/O.
    Setting result_setting()
    {
        return setting(is_tall || (is_awkward && generator.one_in(2)));
    }

    // INFO, then the lengths left in work arrays. MKL leaves others than it gives to a query.
    void compare_ending(std::vector<Int> values)
    {
        if (!variable("LEAVES_OTHER_LENGTHS").empty())
            values.resize(1);
        compare("INFO, or a length left in a work array", values);
    }

    bool row_major() const
    {
        return entry == Entry::row_major;
    }

    bool failed() const
    {
        return has_failed;
    }

    // Mostly in the upper half of the range, sometimes tiny or empty.
    Int size()
    {
        const Int kind = generator.below(16);
        const Int half = largest / 2;
        return note(kind < 2   ? kind
                    : kind < 4 ? generator.below(half)
                               : half + generator.below(half));
    }

    // Sometimes makes one size far longer and the others short. Long columns get cut by tiles,
    // and many columns take several blocks, at little cost in arithmetic.
    bool skew(Int &longer, std::initializer_list<Int *> shorter, Int one_in)
    {
        if (!is_tall && !(is_awkward && generator.one_in(one_in)))
            return false;
        const Int most = 2 + largest / ((is_tall ? 16 : 4) << generator.below(3));
        note("skewed to");
        longer = note(largest * largest / most - generator.below(largest));
        for (Int *size : shorter)
            *size = note(most - generator.below(most / 2));
        return true;
    }

    // Sometimes leaves a system only a few right-hand sides, which gesv treats apart.
    void thin_out(Int &sides)
    {
        if (is_awkward && generator.one_in(2))
            sides = note(1 + generator.below(7));
    }

    Flag flag(const std::string &letters, int first_enumerator)
    {
        const int index = static_cast<int>(generator.below(static_cast<Int>(letters.size())));
        const int letter = generator.one_in(3) ? tolower(letters[index]) : letters[index];
        return {note(static_cast<char>(letter)), first_enumerator + index};
    }

    template <class S> S scalar(Int zero_one_in)
    {
        if (generator.one_in(zero_one_in))
            return note(S(0));
        return note(generator.one_in(3) ? S(1) : generator.template value<S>());
    }

    template <class V> V note(V value)
    {
        description << ' ' << value;
        return value;
    }

    // Makes a call, and checks that only the outputs' own entries changed.
    template <class Call>
    void watch(std::initializer_list<Operand<T> *> outputs,
               std::initializer_list<Operand<T> *> inputs, Call make_call)
    {
        operands.assign(outputs);
        operands.insert(operands.end(), inputs);
        const std::vector<uint64_t> before = hashes(outputs.size());
        make_call();
        if (hashes(outputs.size()) != before)
            fail("an input, padding or an unreferenced entry changed");
    }

    // The same, for the trial's routine in the BLAS or LAPACK.
    template <class... Arguments>
    void call(std::initializer_list<Operand<T> *> outputs,
              std::initializer_list<Operand<T> *> inputs, Arguments... arguments)
    {
        watch(outputs, inputs, [&] {
            if (entry == Entry::fortran)
                invoke(routine + "_",
                       std::tuple_cat(by_reference(arguments)..., length_of(arguments)...));
            else
                invoke("cblas_" + routine,
                       std::tuple(row_major() ? 101 : 102, by_value(arguments)...));
        });
    }

    void compare(Operand<T> &result)
    {
        double total = 0, count = 0;
        result.each([&](const T &found) { total += magnitude(found), count++; });
        const double typical = exchange(count > 0 ? total / count : 0);
        const double tolerance = 500 * std::numeric_limits<Real<T>>::epsilon();
        size_t index = 0, wrong = 0;
        std::ostringstream first;
        result.each([&](const T &found) {
            const T wanted = exchange(found);
            const double allowed = tolerance * (magnitude(wanted) + typical);
            if (!(magnitude(found - wanted) <= allowed) && wrong++ == 0)
                first << "entry " << index << " is " << found << ", not " << wanted;
            index++;
        });
        if (wrong)
            fail(std::to_string(wrong) + " entries differ; " + first.str());
    }

    // Some numbers against those of the plain run, within a part of the largest.
    template <class V>
    void compare_numbers(const char *what, const std::vector<V> &numbers, double tolerance)
    {
        double largest = 0;
        for (const V found : numbers)
            largest = std::max<double>(largest, std::abs(found));
        largest = exchange(largest);
        for (const V found : numbers)
            expect_below(what, std::abs(found - exchange(found)), tolerance * largest);
    }

    void compare(const char *what, const std::vector<Int> &numbers)
    {
        for (const Int found : numbers)
            expect(what, found, exchange(found));
    }

    void expect(const char *what, Int found, Int wanted)
    {
        if (found != wanted)
            fail(what + (" is " + std::to_string(found)) + ", not " + std::to_string(wanted));
    }

    void expect_below(const char *what, double found, double bound)
    {
        if (!(found <= bound))
            fail(what + (" is " + std::to_string(found / bound)) + " times its bound");
    }

  private:
    static double magnitude(T value)
    {
        return std::abs(std::real(value)) + std::abs(std::imag(value));
    }

    // The plain run writes what it found; the run under the shim reads that.
    template <class V> V exchange(V value)
    {
        if (is_plain ? fwrite_unlocked(&value, sizeof value, 1, stdout) != 1
                     : fread_unlocked(&value, sizeof value, 1, stdin) != 1)
            errx(1, "the other run ended, at %s", description.str().c_str());
        return value;
    }

    void fail(const std::string &reason)
    {
        if (has_failed)
            return;
        has_failed = true;
        fprintf(stderr, "%s%s", is_plain ? "PLAIN " : "", description.str().c_str());
        for (const Operand<T> *operand : operands)
            operand->print(stderr);
        fprintf(stderr, ": %s\n", reason.c_str());
    }

    std::vector<uint64_t> hashes(size_t outputs)
    {
        std::vector<uint64_t> all;
        all.reserve(operands.size());
        for (Operand<T> *operand : operands)
            all.push_back(operand->hash(all.size() < outputs));
        return all;
    }

    template <class V> static auto by_reference(V &value)
    {
        if constexpr (std::is_same_v<V, Flag>)
            return std::tuple(&value.letter);
        else if constexpr (std::is_pointer_v<V>)
            return std::tuple(value);
        else
            return std::tuple(&value);
    }

    template <class V> static auto length_of(const V & /*unused*/)
    {
        if constexpr (std::is_same_v<V, Flag>)
            return std::tuple(size_t{1});
        else
            return std::tuple();
    }

    template <class V> static auto by_value(V &value)
    {
        if constexpr (std::is_same_v<V, Flag>)
            return value.enumerator;
        else if constexpr (std::is_class_v<V>)
            return &value;
        else
            return value;
    }

    template <class... Values>
    static void invoke(const std::string &plain_name, const std::tuple<Values...> &values)
    {
        const std::string name =
            variable("BLAS_PREFIX") + respelled(plain_name) + variable("BLAS_SUFFIX");
        void *function = dlsym(RTLD_DEFAULT, name.c_str());
        if (!function)
            errx(1, "there is no %s", name.c_str());
        std::apply(reinterpret_cast<void (*)(Values...)>(function), values);
    }

    Random generator;
    std::string routine;
    Entry entry;
    Int largest;
    std::ostringstream description;
    std::vector<Operand<T> *> operands;
    bool is_plain = !variable("PLAIN_RUN").empty();
    bool is_awkward = !variable("AWKWARD").empty();
    bool is_tall = variable("AWKWARD") == "tall";
    std::optional<Arena> arena;
    bool has_failed = false;
};

#endif
