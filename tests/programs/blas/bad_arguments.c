/*
 * Spoils each flag, size and leading dimension of each routine in turn, and prints what the library
 * does about it. Like most C callers, it passes no string lengths.
 */
#include "shim/blas/abi/words.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

enum { ORDER = 40, MOST_ARGUMENTS = 24, ELEMENTS = 2 * ORDER * ORDER };

/*
 * Capitals are flags; n is a size, l a leading dimension or length, w a longer length, t an ITYPE,
 * s an increment or a length that may be 1, x data, p pivots, i INFO. Each row ends with its
 * precisions.
 */
static const char *const SIGNATURES[][3] = {
    {"gemm", "NNnnnxxlxlxxl", "sdcz"},
    {"syrk", "UNnnxxlxxl", "sdcz"},
    {"herk", "UNnnxxlxxl", "cz"},
    {"trsm", "LUNNnnxxlxl", "sdcz"},
    {"getrf", "nnxlpi", "sdcz"},
    {"getrs", "Nnnxlpxli", "sdcz"},
    {"gesv", "nnxlpxli", "sdcz"},
    {"getri", "nxlpxli", "sdcz"},
    {"potrf", "Unxli", "sdcz"},
    {"potrs", "Unnxlxli", "sdcz"},
    {"posv", "Unnxlxli", "sdcz"},
    {"trtrs", "UNNnnxlxli", "sdcz"},
    {"syev", "VUnxlxxwi", "sd"},
    {"heev", "VUnxlxxwxi", "cz"},
    {"syevd", "NUnxlxxwxwi", "sd"},
    {"heevd", "NUnxlxxwxwxwi", "cz"},
    {"syevr", "VIUnxlxxnnxxxxlxxwxwi", "sd"},
    {"heevr", "VIUnxlxxnnxxxxlxxwxwxwi", "cz"},
    {"syevx", "VIUnxlxxnnxxxxlxwxxi", "sd"},
    {"heevx", "VIUnxlxxnnxxxxlxwxxxi", "cz"},
    {"sygv", "tVUnxlxlxxwi", "sd"},
    {"hegv", "tVUnxlxlxxwxi", "cz"},
    {"sygvd", "tNUnxlxlxxwxwi", "sd"},
    {"hegvd", "tNUnxlxlxxwxwxwi", "cz"},
    {"sygvx", "tVIUnxlxlxxnnxxxxlxwxxi", "sd"},
    {"hegvx", "tVIUnxlxlxxnnxxxxlxwxxxi", "cz"},
    {"geqrf", "nnxlxxli", "sdcz"},
    {"orgqr", "nnnxlxxli", "sd"},
    {"ungqr", "nnnxlxxli", "cz"},
    {"ormqr", "LNnnnxlxxlxli", "sd"},
    {"unmqr", "LNnnnxlxxlxli", "cz"},
    {"gels", "Nnnnxlxlxwi", "sdcz"},
    {"gelsd", "nnnxlxlxxxxwxi", "sd"},
    {"gelsd", "nnnxlxlxxxxwxxi", "cz"},
    {"gesdd", "Annxlxxlxlxwxi", "sd"},
    {"gesdd", "Annxlxxlxlxwxxi", "cz"},
    {"gesvd", "ASnnxlxxlxlxwi", "sd"},
    {"gesvd", "ASnnxlxxlxlxwxi", "cz"},
    {"gemv", "Nnnxxlxsxxs", "sdcz"},
    {"symv", "Unxxlxsxxs", "sd"},
    {"hemv", "Unxxlxsxxs", "cz"},
    {"symm", "LUnnxxlxlxxl", "sdcz"},
    {"hemm", "LUnnxxlxlxxl", "cz"},
    {"trmm", "LUNNnnxxlxl", "sdcz"},
    {"syr2k", "UNnnxxlxlxxl", "sdcz"},
    {"her2k", "UNnnxxlxlxxl", "cz"},
    {"trtri", "UNnxli", "sdcz"},
    {"potri", "Unxli", "sdcz"},
    {"gecon", "Onxlxxxxi", "sdcz"},
    {"pocon", "Unxlxxxxi", "sdcz"},
    {"trcon", "OUNnxlxxxi", "sdcz"},
    {"sytrf", "Unxlpxsi", "sdcz"},
    {"hetrf", "Unxlpxsi", "cz"},
    {"sytrs", "Unnxlpxli", "sdcz"},
    {"hetrs", "Unnxlpxli", "cz"},
    {"sysv", "Unnxlpxlxsi", "sdcz"},
    {"hesv", "Unnxlpxlxsi", "cz"},
    {"sycon", "Unxlpxxxxi", "sd"},
    {"sycon", "Unxlpxxxi", "cz"},
    {"hecon", "Unxlpxxxi", "cz"},
    {"geqp3", "nnxlpxxwi", "sd"},
    {"geqp3", "nnxlpxxwxi", "cz"},
    {"gelsy", "nnnxlxlpxxxwi", "sd"},
    {"gelsy", "nnnxlxlpxxxwxi", "cz"},
    {"gelss", "nnnxlxlxxxxwi", "sd"},
    {"gelss", "nnnxlxlxxxxwxi", "cz"},
};

static double data[MOST_ARGUMENTS][ELEMENTS];

void xerbla_(const char *name, const int *number)
{
    printf(" xerbla(%.5s, %d)", name, *number);
}

static int sound_number(char kind)
{
    return kind == 'w' ? 26 * ORDER : kind == 't' || kind == 's' ? 1 : ORDER;
}

static int spoiled_number(char kind)
{
    return kind == 'n' ? -1 : kind == 's' ? 0 : ORDER - 1;
}

static void call_spoiled(const char *name, const char *signature, size_t spoiled)
{
    int numbers[MOST_ARGUMENTS] = {0}, pivots[ORDER], info = 77;
    char flags[MOST_ARGUMENTS] = {0};
    void *at[MOST_WORDS] = {0};
    for (int i = 0; i < ORDER; i++)
        pivots[i] = i + 1;
    for (size_t i = 0; signature[i]; i++) {
        const char kind = signature[i];
        numbers[i] = i == spoiled ? spoiled_number(kind) : sound_number(kind);
        flags[i] = (char)(i != spoiled ? kind : '?');
        at[i] = kind == 'x'   ? (void *)data[i]
                : kind == 'p' ? (void *)pivots
                : kind == 'i' ? (void *)&info
                : kind < 'a'  ? (void *)&flags[i]
                              : (void *)&numbers[i];
    }
    any_function *function = (any_function *)dlsym(RTLD_DEFAULT, name);
    if (!function)
        errx(1, "there is no %s", name);
    memset(data, 0x3f, sizeof data);
    printf("%s argument %zu:", name, spoiled + 1);
    call_with(function, &(struct arguments){at, MOST_WORDS, NO_REALS});
    const unsigned char *bytes = (const unsigned char *)data;
    const int same = bytes[0] == 0x3f && memcmp(bytes, bytes + 1, sizeof data - 1) == 0;
    printf(" INFO %d, data %s\n", info, same ? "kept" : "changed");
}

int main(void)
{
    for (size_t row = 0; row < sizeof SIGNATURES / sizeof *SIGNATURES; row++) {
        const char *base = SIGNATURES[row][0], *signature = SIGNATURES[row][1];
        for (const char *precision = SIGNATURES[row][2]; *precision; precision++) {
            char name[16];
            snprintf(name, sizeof name, "%c%s_", *precision, base);
            for (size_t spoiled = 0; signature[spoiled]; spoiled++)
                if (!strchr("xpi", signature[spoiled]))
                    call_spoiled(name, signature, spoiled);
        }
    }
    return 0;
}
