// The memory under the property program's operands.
#ifndef SPILLWAY_TESTS_BLAS_STORAGE_H
#define SPILLWAY_TESTS_BLAS_STORAGE_H

#include <cstdlib>
#include <err.h>
#include <sys/mman.h>

// The library with the fault injector has these in place of the malloc family.
extern "C" [[gnu::weak]] void *injector_allocate(size_t bytes);
extern "C" [[gnu::weak]] void injector_free(void *start);

// Memory from mmap is never spilled, so it stands for the heap.
class Allocation
{
  public:
    Allocation(size_t bytes, bool mapped) : bytes(bytes), mapped(mapped)
    {
        if (mapped)
            memory =
                mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        else
            memory = injector_allocate ? injector_allocate(bytes) : malloc(bytes);
        if (!memory || memory == MAP_FAILED)
            err(1, "%zu bytes", bytes);
    }

    Allocation(const Allocation &) = delete;
    Allocation &operator=(const Allocation &) = delete;

    ~Allocation()
    {
        if (mapped)
            munmap(memory, bytes);
        else if (injector_free)
            injector_free(memory);
        else
            free(memory);
    }

    char *start() const
    {
        return static_cast<char *>(memory);
    }

  private:
    size_t bytes;
    bool mapped;
    void *memory;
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
