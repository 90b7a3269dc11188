/*
 * Spoils each flag, size and leading dimension of each routine in turn, and prints what the library
 * does about it. Like most C callers, it passes no string lengths.
 */
#include "shim/blas/abi/words.h"

#include <dlfcn.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

enum { ORDER = 40, MOST_ARGUMENTS = 23, ELEMENTS = 2 * ORDER * ORDER };

/*
 * Capitals are flags; n is a size, l a leading dimension or length, w a longer length, x data,
 * p pivots, i INFO.
 */
static const char *const SIGNATURES[][2] = {
    {"gemm", "NNnnnxxlxlxxl"},
    {"syrk", "UNnnxxlxxl"},
    {"herk", "UNnnxxlxxl"},
    {"trsm", "LUNNnnxxlxl"},
    {"getrf", "nnxlpi"},
    {"getrs", "Nnnxlpxli"},
    {"gesv", "nnxlpxli"},
    {"getri", "nxlpxli"},
    {"potrf", "Unxli"},
    {"potrs", "Unnxlxli"},
    {"posv", "Unnxlxli"},
    {"trtrs", "UNNnnxlxli"},
    {"syev", "VUnxlxxwi"},
    {"heev", "VUnxlxxwxi"},
    {"syevd", "NUnxlxxwxwi"},
    {"heevd", "NUnxlxxwxwxwi"},
    {"syevr", "VIUnxlxxnnxxxxlxxwxwi"},
    {"heevr", "VIUnxlxxnnxxxxlxxwxwxwi"},
};

static double data[MOST_ARGUMENTS][ELEMENTS];

void xerbla_(const char *name, const int *number)
{
    printf(" xerbla(%.5s, %d)", name, *number);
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
        numbers[i] = i != spoiled ? (kind == 'w' ? 26 : 1) * ORDER : kind == 'n' ? -1 : ORDER - 1;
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

static const char *precisions_of(const char *base)
{
    return strncmp(base, "he", 2) == 0 ? "cz" : strncmp(base, "syev", 4) == 0 ? "sd" : "sdcz";
}

int main(void)
{
    for (size_t row = 0; row < sizeof SIGNATURES / sizeof *SIGNATURES; row++) {
        const char *base = SIGNATURES[row][0], *signature = SIGNATURES[row][1];
        for (const char *precision = precisions_of(base); *precision; precision++) {
            char name[16];
            snprintf(name, sizeof name, "%c%s_", *precision, base);
            for (size_t spoiled = 0; signature[spoiled]; spoiled++)
                if (!strchr("xpi", signature[spoiled]))
                    call_spoiled(name, signature, spoiled);
        }
    }
    return 0;
}
