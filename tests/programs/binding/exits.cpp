/*
 * Gives large blocks from malloc() and new to an allocator's own functions. The arguments are
 * pairs of a scenario and a function's name. With -DLINKED=NAME, it also refers to that function.
 */
#include "../guest/scenario.h"

#include <dlfcn.h>
#include <malloc.h>
#include <new>
#include <string>
#include <vector>

namespace
{

constexpr size_t BYTES = 3 * MIB;

template <typename Function> Function *named(const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    CHECK(address != nullptr);
    return reinterpret_cast<Function *>(address);
}

void *block()
{
    void *start = filled(BYTES, 1);
    CHECK(is_placed_as_expected(start));
    return start;
}

/* A function that has no use for a size or for flags ignores them. */
void frees(const char *name)
{
    const bool takes_flags_first = strcmp(name, "dallocx") == 0;
    for (int i = 0; i < 3; i++)
        named<void(void *, size_t, int)>(name)(block(), takes_flags_first ? 0 : BYTES, 0);
}

void measures(const char *name)
{
    void *start = block();
    const size_t bytes = named<size_t(void *, int)>(name)(start, 0);
    CHECK(bytes >= BYTES && bytes < 3 * BYTES);
    free(fill(start, bytes, 2));
}

void resizes(const char *name)
{
    auto *resize = named<void *(void *, size_t, size_t)>(name);
    const size_t third = strstr(name, "aligned") ? 64 : 0;
    void *start = block();
    CHECK(resize(start, PTRDIFF_MAX - MIB, third) == nullptr && holds(start, BYTES, 1));
    start = resize(start, 2 * BYTES, third);
    CHECK(start && holds(start, BYTES, 1));
    start = resize(fill(start, 2 * BYTES, 2), KIB, third);
    CHECK(start && holds(start, KIB, 2));
    free(start);
}

void grows_with_zeroes(const char *name)
{
    constexpr int MALLOCX_ZERO = 0x40;
    constexpr size_t ODD_BYTES = BYTES - 1000;
    for (int i = 0; i < 4; i++) /* so that a used region is taken over */
        free(block());
    char *start = static_cast<char *>(fill(calloc(1, ODD_BYTES), ODD_BYTES, 1));
    start = named<char *(void *, size_t, int)>(name)(start, 2 * BYTES, MALLOCX_ZERO);
    CHECK(holds(start, ODD_BYTES, 1) && is_zero(start + ODD_BYTES, 2 * BYTES - ODD_BYTES));
    free(start);
}

void grows_in_place(const char *name)
{
    void *start = block();
    const size_t result = named<size_t(void *, size_t, size_t, int)>(name)(start, 9 * BYTES, 0, 0);
    const bool gives_size = strcmp(name, "xallocx") == 0;
    const size_t bytes = gives_size ? result : result ? 9 * BYTES : BYTES;
    CHECK(bytes >= BYTES && holds(start, BYTES, 1));
    free(fill(start, bytes, 2));
}

void resizes_through_pointer(const char *name)
{
    void *start = block();
    CHECK(named<int(void **, size_t, size_t)>(name)(&start, 2, BYTES) == 0);
    CHECK(holds(start, BYTES, 1));
    free(fill(start, 2 * BYTES, 2));
}

void deletes(const char *)
{
    struct alignas(64) Cell {
        char bytes[64];
    };
    for (size_t i = 1; i < 20; i++) {
        std::vector<Cell> cells;
        cells.reserve(i * MIB / sizeof(Cell));
        opaque(cells.data());
        std::string text;
        text.reserve(i * MIB);
        opaque(text.data());
        delete[] static_cast<Cell *>(opaque(new (std::nothrow) Cell[i * MIB / sizeof(Cell)]));
    }
}

void is_absent(const char *name)
{
    CHECK(dlsym(RTLD_DEFAULT, name) == nullptr);
}

#ifdef LINKED
extern "C" void LINKED(void *, size_t, int);

/* Taken before any constructor of Spillway's has run, if this is built as a library. */
void (*volatile kept)(void *, size_t, int);

__attribute__((constructor)) void keep()
{
    kept = LINKED;
}

void frees_by_reference(const char *)
{
    LINKED(block(), BYTES, 0);
    kept(block(), BYTES, 0);
}
#endif

} // namespace

int main(int argc, char **argv)
{
    const struct {
        const char *name;
        void (*run)(const char *name);
    } scenarios[] = {
        SCENARIO(frees),
        SCENARIO(measures),
        SCENARIO(resizes),
        SCENARIO(grows_with_zeroes),
        SCENARIO(grows_in_place),
        SCENARIO(resizes_through_pointer),
        SCENARIO(deletes),
        SCENARIO(is_absent),
#ifdef LINKED
        SCENARIO(frees_by_reference),
#endif
    };
    for (int i = 1; i + 1 < argc; i += 2) {
        size_t runs = 0;
        for (const auto &scenario : scenarios) {
            if (strcmp(scenario.name, argv[i]) == 0) {
                scenario.run(argv[i + 1]);
                runs++;
            }
        }
        CHECK(runs == 1);
    }
    return 0;
}
