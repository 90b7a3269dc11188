/* What an RDMA library or a GPU driver relies on. */
#include "product.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/uio.h>

enum { PINNED = 8, ORDER = 2500 };

/* vmsplice() stands in for the device: it keeps a reference to a page, and reads it later. */
static void pinned_pages_follow_their_addresses(void)
{
    struct product product = product_make(ORDER, ORDER, 4, ORDER);
    const char *late_library = getenv("LOAD_LATE");
    CHECK(!late_library || dlopen(late_library, RTLD_NOW));
    const size_t step = (size_t)ORDER * ORDER / (PINNED + 1);
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (size_t i = 1; i <= PINNED; i++)
        CHECK(vmsplice(ends[1], &(struct iovec){product.c + i * step, sizeof(double)}, 1, 0) > 0);
    product_add(&product);
    for (size_t i = 1; i <= PINNED; i++) {
        double seen = 0;
        CHECK(read(ends[0], &seen, sizeof seen) == sizeof seen && seen == product.c[i * step]);
    }
    CHECK(product_is_right(&product));
}

static void print_range(const void *start, size_t bytes)
{
    dprintf(STDOUT_FILENO, "gives %p %zu\n", start, bytes);
}

/* The second large block is freed as a spare, and the first is not. */
static void gives_pages_up(void)
{
    const size_t sizes[] = {MEDIUM, 10 * MIB, 10 * MIB};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        char *block = fill(valloc(sizes[i]), sizes[i], 1);
        print_range(block, MIB);
        CHECK(madvise(block, MIB, MADV_DONTNEED) == 0 && is_zero(block, MIB));
        print_range(block, sizes[i]);
        free(block);
    }
    void *own = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    print_range(own, MIB);
    CHECK(madvise(own, MIB, MADV_DONTNEED) == 0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(pinned_pages_follow_their_addresses), SCENARIO(gives_pages_up), {0}};
    return run_scenario(scenarios, argc, argv);
}
