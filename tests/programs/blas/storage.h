// The memory under the property program's operands.
#ifndef SPILLWAY_TESTS_BLAS_STORAGE_H
#define SPILLWAY_TESTS_BLAS_STORAGE_H

#include <cstdint>
#include <cstdlib>
#include <err.h>
#include <random>
#include <sys/mman.h>
#include <vector>

// The library with the fault injector has these in place of the malloc family.
inline uintptr_t address_in(const char *variable) noexcept
{
    const char *digits = getenv(variable);
    return digits ? strtoull(digits, nullptr, 16) : 0;
}

inline const auto injector_allocate = (void *(*)(size_t))address_in("INJECTOR_ALLOCATE");
inline const auto injector_free = (void (*)(void *))address_in("INJECTOR_FREE");

// A part of main's frame. It is handed out in order, and from its start again when all is back.
struct StackRoom {
    char *start;
    size_t bytes, used_bytes, users;
};
inline StackRoom stack_room;

enum class Home { malloc, mmap, stack, pool };

// If there are any, each allocation draws its home from these.
inline std::vector<Home> homes;

class Allocation
{
  public:
    Allocation(size_t bytes, bool mapped) : bytes(bytes), home(mapped ? Home::mmap : Home::malloc)
    {
        static std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): both runs draw alike
        if (!homes.empty())
            home = homes[random() % homes.size()];
        memory = take();
        if (!memory || memory == MAP_FAILED)
            err(1, "%zu bytes", bytes);
    }

    Allocation(const Allocation &) = delete;
    Allocation &operator=(const Allocation &) = delete;

    ~Allocation()
    {
        if (home == Home::mmap)
            munmap(memory, bytes);
        else if (home == Home::stack)
            stack_room.used_bytes = --stack_room.users > 0 ? stack_room.used_bytes : 0;
        else if (injector_free)
            injector_free(memory);
        else
            free(memory);
    }

    const char *origin() const
    {
        static const char *const names[] = {"malloc", "mmap", "stack", "pool"};
        return names[static_cast<size_t>(home)];
    }

    char *start() const
    {
        return static_cast<char *>(memory);
    }

  private:
    // More than could be resident under the tests' limits, so that it is never left on the heap.
    static constexpr size_t POOL_PADDING_BYTES = 32 << 20;

    void *take() const
    {
        if (home == Home::mmap)
            return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (home == Home::pool)
            return malloc(bytes + POOL_PADDING_BYTES);
        if (home == Home::malloc)
            return injector_allocate ? injector_allocate(bytes) : malloc(bytes);
        char *start = stack_room.start + stack_room.used_bytes;
        stack_room.used_bytes += (bytes + 15) / 16 * 16;
        stack_room.users++;
        return stack_room.used_bytes <= stack_room.bytes ? start : nullptr;
    }

    size_t bytes;
    Home home;
    void *memory;
};

// For a work array that is to be spilled, under the injector, as the operands are.
template <class T> struct OperandAllocator {
    using value_type = T;

    static T *allocate(size_t count)
    {
        return static_cast<T *>(
            (injector_allocate ? injector_allocate : malloc)(count * sizeof(T)));
    }

    static void deallocate(T *start, size_t /*count*/)
    {
        (injector_free ? injector_free : free)(start);
    }

    bool operator==(const OperandAllocator & /*other*/) const
    {
        return true;
    }
};

// One allocation in which operands lie side by side, and so share pages.
class Arena
{
  public:
    Arena(size_t bytes, bool downward) : allocation(bytes, false), end(bytes), downward(downward)
    {
    }

    // Null if there is no room left.
    char *take(size_t bytes)
    {
        if (bytes > end - first)
            return nullptr;
        if (downward)
            return allocation.start() + (end -= bytes);
        first += bytes;
        return allocation.start() + (first - bytes);
    }

  private:
    Allocation allocation;
    size_t first = 0, end;
    bool downward;
};

#endif
