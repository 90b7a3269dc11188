#include "tools/calibrate/internal.h"

#include "config/config.h"
#include "shim/loader/loader.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static bool find_products(void *handle, struct spelling spelling, struct library *library)
{
    for (size_t i = 0; ELEMENT_TYPES[i]; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s%cgemm_%s", spelling.prefix, ELEMENT_TYPES[i],
                 spelling.suffix);
        library->gemm[i] = (gemm_function *)dlsym(handle, name);
        if (!library->gemm[i])
            return false;
    }
    const struct definition product = {.address = (void *)library->gemm[0]};
    library->identity = blas_probe(product, spelling).identity;
    return true;
}

bool library_load(const char *path, struct library *library)
{
    void *handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; handle && i < SPELLING_COUNT; i++)
        if (find_products(handle, spellings[i], library))
            return true;
    message("can't use %s as a BLAS: %s.\n"
            "  Fix: give --blas the library that your program uses; ldd PROGRAM shows it.",
            SHOWN(path), handle ? "it has no gemm" : SHOWN(dlerror()));
    return false;
}

uint64_t operands_bytes(const struct profile_shape *shape)
{
    const uint64_t elements = add_u64(mul_u64(shape->rows, shape->inner),
                                      mul_u64(add_u64(shape->rows, shape->inner), shape->columns));
    return mul_u64(elements, type_bytes(shape->type));
}

bool operands_make(const struct library *library, const struct profile_shape *shape,
                   struct operands *operands)
{
    const uint64_t bytes = operands_bytes(shape);
    char *start = pages_map(bytes);
    if (!start)
        return false;
    /* An ordinary number in every precision. */
    memset(start, 0x3f, bytes);
    *operands =
        (struct operands){.shape = *shape,
                          .gemm = library->gemm[strchr(ELEMENT_TYPES, shape->type) - ELEMENT_TYPES],
                          .a = start};
    operands->b = operands->a + shape->rows * shape->inner * type_bytes(shape->type);
    operands->c = operands->b + shape->inner * shape->columns * type_bytes(shape->type);
    return true;
}

void operands_free(struct operands *operands)
{
    pages_unmap(operands->a, operands_bytes(&operands->shape));
}

double operands_multiply_seconds(const struct operands *operands, uint64_t width)
{
    static const float single_one[2] = {1, 0};
    static const double double_one[2] = {1, 0};
    static const double zero[2] = {0, 0};
    const struct profile_shape *shape = &operands->shape;
    const void *one = type_is_single(shape->type) ? (const void *)single_one : double_one;
    const bool b_is_plain = shape->layout[1] == 'N';
    const int64_t m = (int64_t)shape->rows;
    const int64_t k = (int64_t)shape->inner;
    const int64_t lda = shape->layout[0] == 'N' ? m : k;
    const int64_t ldb = b_is_plain ? k : (int64_t)shape->columns;

    const uint64_t start_ns = clock_now_ns();
    for (uint64_t first = 0; first < shape->columns; first += width) {
        const int64_t n = (int64_t)min_u64(width, shape->columns - first);
        const uint64_t row_offset = first * type_bytes(shape->type);
        operands->gemm(&shape->layout[0], &shape->layout[1], &m, &n, &k, one, operands->a, &lda,
                       operands->b + row_offset * (b_is_plain ? shape->inner : 1), &ldb, zero,
                       operands->c + row_offset * shape->rows, &m, 1, 1);
    }
    return (double)(clock_now_ns() - start_ns) / (double)SECOND_NS;
}
