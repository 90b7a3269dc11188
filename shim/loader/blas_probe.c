#include "shim/loader/internal.h"

#include <stdio.h>
#include <string.h>

const struct spelling spellings[SPELLING_COUNT] = {
    {"", ""}, {"", "64_"}, {"scipy_", ""}, {"scipy_", "64_"}};

void *find_spelled(symbol_search *look, struct definition library, struct spelling spelling,
                   const char *name)
{
    char spelled[96];
    (void)snprintf(spelled, sizeof spelled, "%s%s%s", spelling.prefix, name, spelling.suffix);
    return look(library, spelled).address;
}

/*
 * A length whose low half is 3 and whose whole is negative: a library with 32-bit integers finds
 * the largest of three numbers, and one with 64-bit integers finds nothing.
 */
static uint32_t width_of_isamax(int32_t (*isamax)(const int64_t *, const float *, const int64_t *))
{
    const float numbers[] = {1, 2, 1};
    const int64_t step = 1;
    const int64_t length = 3;
    const int64_t ambiguous = length - (INT64_C(1) << 32);
    if (!isamax || isamax(&length, numbers, &step) != 2)
        return 0;
    const int32_t found = isamax(&ambiguous, numbers, &step);
    if (found == 2)
        return sizeof(int32_t);
    return found == 0 ? sizeof(int64_t) : 0;
}

/* LAPACK writes its version over the low half of each number, or over the whole. */
static uint32_t width_of_ilaver(void (*ilaver)(int64_t *, int64_t *, int64_t *))
{
    int64_t version[] = {-1, -1, -1};
    if (ilaver)
        ilaver(&version[0], &version[1], &version[2]);
    if (version[0] == -1)
        return 0;
    return version[0] < 0 ? sizeof(int32_t) : sizeof(int64_t);
}

uint32_t blas_own_integer_bytes(struct definition library, struct spelling spelling)
{
    const uint32_t bytes =
        width_of_isamax(find_spelled(scope_find_beside, library, spelling, "isamax_"));
    return bytes ? bytes
                 : width_of_ilaver(find_spelled(scope_find_beside, library, spelling, "ilaver_"));
}

uint32_t blas_integer_bytes(struct definition library, struct spelling spelling)
{
    const uint32_t bytes = blas_own_integer_bytes(library, spelling);
    return bytes ? bytes
                 : width_of_isamax(find_spelled(scope_find_near, library, spelling, "isamax_"));
}

struct blas_identity blas_identity_now(const struct blas_probe *probe)
{
    struct blas_identity identity = probe->identity;
    const int threads = probe->count_threads ? probe->count_threads() : 0;
    identity.threads = threads > 0 ? (uint32_t)threads : probe->usual_threads;
    if (probe->name_backend) {
        char name[256] = ""; /* it may be a library's path */
        probe->name_backend(name, sizeof name - 1);
        const char *slash = strrchr(name, '/');
        memset(identity.architecture, 0, sizeof identity.architecture);
        (void)snprintf(identity.architecture, sizeof identity.architecture, "%.23s",
                       slash ? slash + 1 : name);
    }
    return identity;
}
