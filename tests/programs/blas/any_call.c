/*
 * any_call SYMBOL PRECISION SHIFT WORD...
 *
 * Allocates and fills matrices, and makes one call, after PAUSE_MS if that variable is set. A word
 * is one of these:
 *
 *     A=ROWSxCOLUMNS   declares a matrix. W and R are also a large WORK and RWORK
 *     A                the matrix; @A is gfortran's descriptor of it, and ^A of its transpose
 *     :N  500  *2      a flag, an integer and a scalar
 *     IPIV WORK INFO   as in LAPACK, for the rows of A. So are VALUES, RWORK and IWORK
 *     ZEROES           as many as any routine needs, which take no memory until they are used
 *     NULL             a null word
 *
 * Each column has one large entry, SHIFT rows below the diagonal, so 1 makes LU swap every row.
 */
#include "fortran_matrix.h"
#include "shim/blas/abi/words.h"

#include <ctype.h>
#include <dlfcn.h>
#include <err.h>
#include <poll.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_ARGUMENTS = 24, MOST_ROWS = 1 << 16 };

struct matrix {
    char *data;
    ptrdiff_t rows, columns;
};

union cell {
    int integer;
    double scalar[2];
    struct FortranMatrix descriptor;
};

static struct matrix matrices['Z' - 'A' + 1];
static int pivots[MOST_ROWS], info;
static double work[2 * MOST_ROWS], values[MOST_ROWS / 8], reals[MOST_ROWS];
static int integers[MOST_ROWS];
static int is_single;
static ptrdiff_t element_bytes;

static void set_real_part(void *element, double value)
{
    if (is_single)
        *(float *)element = (float)value;
    else
        *(double *)element = value;
}

static struct matrix filled(const char *declaration, ptrdiff_t shift)
{
    const char *shape = declaration + 2;
    const ptrdiff_t spare_columns = strchr("WR", declaration[0]) ? 5 : 0;
    char *rest = NULL;
    const ptrdiff_t rows = strtol(shape, &rest, 10), columns = strtol(rest + 1, NULL, 10);
    char *data = calloc((size_t)(rows * (columns + spare_columns)), (size_t)element_bytes);
    if (!data)
        err(1, "%s", shape);
    for (ptrdiff_t j = 0; j < columns; j++) {
        for (ptrdiff_t i = 0; i < rows; i++)
            set_real_part(data + (j * rows + i) * element_bytes, 1);
        set_real_part(data + (j * rows + (j + shift) % rows) * element_bytes, 2.0 * (double)rows);
    }
    return (struct matrix){data, rows, columns};
}

static struct FortranMatrix described(struct matrix matrix, int transposed)
{
    struct FortranMatrix found = {matrix.data, 0, (size_t)element_bytes, 0,    2,
                                  3,           0, element_bytes,         {{0}}};
    found.dimensions[transposed].stride = 1;
    found.dimensions[transposed].upper = matrix.rows - 1;
    found.dimensions[!transposed].stride = matrix.rows;
    found.dimensions[!transposed].upper = matrix.columns - 1;
    return found;
}

static void *argument(char *word, union cell *cell)
{
    if (strcmp(word, "IPIV") == 0) {
        const int rows = (int)matrices[0].rows;
        for (int i = 0; i < rows && i < MOST_ROWS; i++)
            pivots[i] = i + 2 < rows ? i + 2 : rows;
        return pivots;
    }
    if (strcmp(word, "WORK") == 0)
        return matrices['W' - 'A'].data ? matrices['W' - 'A'].data : (char *)work;
    if (strcmp(word, "VALUES") == 0)
        return values;
    if (strcmp(word, "RWORK") == 0)
        return matrices['R' - 'A'].data ? matrices['R' - 'A'].data : (char *)reals;
    if (strcmp(word, "IWORK") == 0)
        return integers;
    if (strcmp(word, "INFO") == 0)
        return &info;
    if (strcmp(word, "NULL") == 0)
        return NULL;
    if (strcmp(word, "ZEROES") == 0)
        return mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (isupper(word[0]))
        return matrices[word[0] - 'A'].data;
    if (word[0] == ':')
        return word + 1;
    if (word[0] == '*')
        set_real_part(cell, strtod(word + 1, NULL));
    else if (word[0] == '@' || word[0] == '^')
        cell->descriptor = described(matrices[word[1] - 'A'], word[0] == '^');
    else
        cell->integer = (int)strtol(word, NULL, 10);
    return cell;
}

int main(int argc, char **argv)
{
    static union cell cells[MOST_ARGUMENTS];
    any_function *routine = argc > 4 ? dlsym(RTLD_DEFAULT, argv[1]) : NULL;
    if (!routine)
        errx(2, "usage: any_call SYMBOL PRECISION SHIFT WORD...");
    is_single = strchr("sc", argv[2][0]) != NULL;
    element_bytes = (ptrdiff_t)(is_single ? 4 : 8) * (strchr("cz", argv[2][0]) ? 2 : 1);
    void *w[MOST_WORDS] = {0};
    for (int i = 4, count = 0; i < argc && count < MOST_ARGUMENTS; i++) {
        if (argv[i][1] == '=') {
            matrices[argv[i][0] - 'A'] = filled(argv[i], strtol(argv[3], NULL, 10));
        } else {
            w[count] = argument(argv[i], &cells[count]);
            count++;
        }
    }
    const char *pause_ms = getenv("PAUSE_MS");
    poll(NULL, 0, pause_ms ? (int)strtol(pause_ms, NULL, 10) : 0);
    call_with(routine, &(struct arguments){w, MOST_WORDS, NO_REALS});
    return info != 0;
}
