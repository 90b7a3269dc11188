// Random matrices for the property program, as views into larger buffers on the heap or spilled.
#ifndef SPILLWAY_TESTS_BLAS_OPERAND_H
#define SPILLWAY_TESTS_BLAS_OPERAND_H

#include "tests/programs/blas/storage.h"

#include <cmath>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>

#ifndef INTEGER
#define INTEGER int32_t
#endif
using Int = INTEGER;

template <class T> using Real = decltype(std::abs(T()));
template <class T> constexpr bool is_complex = sizeof(T) != sizeof(Real<T>);

class Random
{
  public:
    explicit Random(uint64_t seed) : state(seed)
    {
    }

    Int below(Int bound)
    {
        return static_cast<Int>(next() % static_cast<uint64_t>(bound));
    }

    bool one_in(Int chances)
    {
        return below(chances) == 0;
    }

    // Each part is between -1 and 1.
    template <class T> T value()
    {
        const auto first = static_cast<Real<T>>(static_cast<double>(next()) * 0x1p-63 - 1);
        if constexpr (is_complex<T>)
            return T(first, value<Real<T>>());
        else
            return first;
    }

  private:
    uint64_t next() // SplitMix64
    {
        uint64_t mixed = state += 0x9e3779b97f4a7c15;
        mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
        return mixed ^ (mixed >> 31);
    }

    uint64_t state;
};

// The entries that a routine refers to. All others are NaN, so that using one shows.
enum class Part { whole, upper, lower, above_diagonal, below_diagonal };

// What a trial gives each of its operands.
struct Setting {
    Random &random;
    Arena *arena; // or null
    bool packed;  // with no padding between columns
};

template <class T> class Operand
{
  public:
    Operand(Setting setting, Int rows, Int columns, bool row_major, Part part = Part::whole)
        : rows(rows), columns(columns), row_major(row_major), part(part)
    {
        Random &random = setting.random;
        const Int run = row_major ? columns : rows, runs = row_major ? rows : columns;
        const Int whole_pages = runs < 2000 ? 1100 : 9;
        const Int padding = random.one_in(2) ? 0 : random.one_in(4) ? whole_pages : random.below(9);
        leading = std::max<Int>(1, run + (setting.packed ? 0 : padding));
        offset = random.one_in(2) ? 0 : random.below(2 * leading + 1);
        length = offset + static_cast<size_t>(leading) * runs + 3;
        const bool mapped = random.one_in(4);
        char *memory = setting.arena ? setting.arena->take(length * sizeof(T)) : nullptr;
        if (!memory)
            memory = own.emplace(length * sizeof(T), mapped).start();
        origin = own ? own->origin() : "arena";
        buffer = reinterpret_cast<T *>(memory);
        std::fill(buffer, buffer + length, T(std::numeric_limits<Real<T>>::quiet_NaN()));
        each([&](T &entry) { entry = random.value<T>(); });
    }

    Operand(const Operand &) = delete;
    Operand &operator=(const Operand &) = delete;

    T *data()
    {
        return buffer + offset;
    }

    Int ld() const
    {
        return leading;
    }

    T &at(Int row, Int column)
    {
        return data()[row_major ? size_t(row) * leading + column : size_t(column) * leading + row];
    }

    template <class Visit> void each(Visit visit)
    {
        each_in_buffer([&](T &entry, bool referred) {
            if (referred)
                visit(entry);
        });
    }

    // A hash of the bytes that must not change: all, or those outside the part referred to.
    uint64_t hash(bool is_output)
    {
        uint64_t hashed = 0;
        each_in_buffer([&](const T &entry, bool referred) {
            uint64_t words[2] = {0, 0};
            memcpy(words, &entry, sizeof entry);
            if (!(referred && is_output))
                hashed = (hashed ^ words[0]) * 0x100000001b3 + words[1] + 1;
        });
        return hashed;
    }

    void print(FILE *stream) const
    {
        fprintf(stream, " [%ldx%ld ld %ld offset %zu %s]", long(rows), long(columns), long(leading),
                offset, origin);
    }

  private:
    bool refers_to(Int row, Int column) const
    {
        const bool on_diagonal = part == Part::upper || part == Part::lower;
        const bool above = part == Part::upper || part == Part::above_diagonal;
        return row < rows && column < columns &&
               (part == Part::whole || (row == column ? on_diagonal : above == (row < column)));
    }

    template <class Visit> void each_in_buffer(Visit visit)
    {
        for (size_t index = 0; index < offset; index++)
            visit(buffer[index], false);
        size_t index = offset;
        for (Int major = 0; index < length; major++)
            for (Int minor = 0; minor < leading && index < length; minor++)
                visit(buffer[index++],
                      row_major ? refers_to(major, minor) : refers_to(minor, major));
    }

    Int rows, columns;
    bool row_major;
    Part part;
    Int leading;
    size_t offset, length;
    const char *origin;
    std::optional<Allocation> own;
    T *buffer = nullptr;
};

#endif
