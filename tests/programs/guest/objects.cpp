// new and delete in their forms, and exceptions that pass through frames which allocate.
#include "scenario.h"

#include <dlfcn.h>
#include <memory>
#include <new>
#include <stdexcept>
#include <vector>

struct alignas(65536) Aligned {
    char bytes[MEDIUM];
};

static void throw_from(int depth, int &destroyed)
{
    const std::vector<char> block(MEDIUM, 1);
    const std::shared_ptr<int> counter(&destroyed, [](int *count) { ++*count; });
    CHECK(is_placed_as_expected(block.data()));
    if (depth == 0)
        throw std::runtime_error("thrown");
    throw_from(depth - 1, destroyed);
}

int main()
{
    const auto aligned = std::make_unique<Aligned>();
    CHECK((uintptr_t)opaque(aligned.get()) % alignof(Aligned) == 0);
    CHECK(is_zero(aligned.get(), MEDIUM) && is_placed_as_expected(aligned.get()));
    int destroyed = 0;
    try {
        throw_from(2, destroyed);
    } catch (const std::runtime_error &error) {
        printf("%s through %d frames\n", error.what(), destroyed);
    }
    const size_t impossible = opaque_size((size_t)1 << 56);
    CHECK(opaque(operator new(impossible, std::nothrow)) == nullptr);
    try {
        operator delete(opaque(operator new(impossible)));
    } catch (const std::bad_alloc &) {
        puts("bad_alloc");
    }
    CHECK(dlsym(RTLD_DEFAULT, "unw_backtrace") == nullptr);
}
