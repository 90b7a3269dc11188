/* address_space MIB: a tall product, with only that much of `ulimit -v` left. */
#include "product.h"

#include <sys/resource.h>

static rlim_t mapped_bytes(void)
{
    char line[128] = "";
    FILE *sizes = fopen("/proc/self/statm", "re");
    CHECK(sizes && fgets(line, sizeof line, sizes));
    fclose(sizes);
    return strtoull(line, NULL, 10) * (rlim_t)getpagesize();
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    multiply_and_check(200, 200, 200, 200); /* so that the BLAS has mapped its buffers */
    struct product product = product_make(100001, 100, 4, 100001);
    const struct rlimit limit = {mapped_bytes() + strtoull(argv[1], NULL, 10) * MIB, RLIM_INFINITY};
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    product_add(&product);
    CHECK(product_is_right(&product));
    return 0;
}
