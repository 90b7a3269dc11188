/*
 * Integers are passed as 64 bits, whose start is also the 32-bit value. The last arguments are the
 * lengths of the flags, which Fortran expects.
 */
#include "shim/blas/engine/kernels.h"

#define WORD(pointer) ((void *)(pointer))
#define INTEGER(value) (&(int64_t){value})
#define FLAG_LENGTH ((void *)1)
#define RUN(call, kernel, ...)                                                                     \
    do {                                                                                           \
        void *const words[] = {__VA_ARGS__};                                                       \
        struct arguments arguments = {{0}, {0}};                                                   \
        static_assert(sizeof words <= sizeof arguments.words,                                      \
                      "the kernel needs more argument words than are forwarded");                  \
        memcpy(arguments.words, words, sizeof words);                                              \
        run(call, kernel, &arguments);                                                             \
    } while (0)

static void *flag_code(char flag, const char *letters, int first_code)
{
    return (void *)(first_code + (strchr(letters, flag) - letters));
}

/* The same call in CBLAS's form, which never takes more words than Fortran's. */
static struct arguments by_value(const struct element *element, enum kernel kernel,
                                 const struct arguments *fortran)
{
    /* Transpose, uplo, side, diagonal, integer, matrix, number, real number */
    static const char *const forms[KERNEL_FIRST_OF_LAPACK] = {[KERNEL_GEMM] = "ttiiinmiminmi",
                                                              [KERNEL_SYRK] = "utiinminmi",
                                                              [KERNEL_HERK] = "utiirmirmi",
                                                              [KERNEL_TRSM] = "sutdiinmimi"};
    struct arguments cblas = {{flag_code('C', "RC", CBLAS_ORDER)}, {0}};
    void **word = &cblas.words[1];
    double *real = cblas.reals;
    for (size_t i = 0; forms[kernel][i]; i++) {
        const char form = forms[kernel][i];
        char *given = fortran->words[i];
        if (form == 't')
            *word++ = flag_code(*given, "NTC", CBLAS_TRANSPOSE);
        else if (form == 'u')
            *word++ = flag_code(*given, "UL", CBLAS_UPLO);
        else if (form == 's')
            *word++ = flag_code(*given, "LR", CBLAS_SIDE);
        else if (form == 'd')
            *word++ = flag_code(*given, "NU", CBLAS_DIAG);
        else if (form == 'i')
            *word++ = (void *)integer_at(given, true);
        else if (form == 'r' || (form == 'n' && !element->is_complex))
            memcpy(real++, given, element->is_single ? sizeof(float) : sizeof(double));
        else
            *word++ = given;
    }
    return cblas;
}

static void run(const struct call *call, enum kernel kernel, const struct arguments *arguments)
{
    if (call->dry)
        return;
    any_function *const function = call->binding->kernels[kernel];
    if (kernel < KERNEL_FIRST_OF_LAPACK && (call->binding->kernels_by_value & 1U << kernel)) {
        const struct arguments cblas = by_value(call->element, kernel, arguments);
        call_with(function, &cblas);
    } else {
        call_with(function, arguments);
    }
}

void kernel_multiply(struct call *call, const union scalar *alpha, struct operand a,
                     struct operand b, const union scalar *beta, struct view c)
{
    const int64_t depth = operand_columns(a);
    if (view_is_empty(c))
        return;
    RUN(call, KERNEL_GEMM, &a.flag, &b.flag, &c.rows, &c.columns, INTEGER(depth), WORD(alpha),
        a.stored.base, &a.stored.leading, b.stored.base, &b.stored.leading, WORD(beta), c.base,
        &c.leading, FLAG_LENGTH, FLAG_LENGTH);
    call_advance(call, 2 * volume(c.rows, c.columns, depth));
}

void kernel_subtract(struct call *call, struct operand a, struct operand b, struct view c)
{
    if (operand_columns(a) > 0)
        kernel_multiply(call, &call->element->minus_one, a, b, &call->element->one, c);
}

void kernel_scale(struct call *call, const union scalar *beta, struct view c)
{
    const struct span none = {0};
    if (!scalar_equals(call->element, beta, &call->element->one))
        kernel_multiply(call, &call->element->zero, as_stored(view_columns(c, none)),
                        as_stored(view_rows(c, none)), beta, c);
}

void kernel_rank_update(struct call *call, enum kernel kernel, char uplo, const union scalar *alpha,
                        struct operand a, const union scalar *beta, struct view c)
{
    const int64_t depth = operand_columns(a);
    if (view_is_empty(c))
        return;
    RUN(call, kernel, &uplo, &a.flag, &c.rows, INTEGER(depth), WORD(alpha), a.stored.base,
        &a.stored.leading, WORD(beta), c.base, &c.leading, FLAG_LENGTH, FLAG_LENGTH);
    call_advance(call, volume(c.rows, c.rows, depth));
}

void kernel_solve(struct call *call, struct triangular how, const union scalar *alpha,
                  struct view a, struct view b)
{
    if (view_is_empty(b))
        return;
    RUN(call, KERNEL_TRSM, &how.side, &how.uplo, &how.transpose, &how.diagonal, &b.rows, &b.columns,
        WORD(alpha), a.base, &a.leading, b.base, &b.leading, FLAG_LENGTH, FLAG_LENGTH, FLAG_LENGTH,
        FLAG_LENGTH);
    call_advance(call, volume(b.rows, b.columns, a.rows));
}

void kernel_swap_rows(struct call *call, struct view a, const void *pivots, struct span swaps,
                      bool backward)
{
    if (!view_is_empty(a) && swaps.count > 0)
        RUN(call, KERNEL_LASWP, &a.columns, a.base, &a.leading, INTEGER(swaps.first + 1),
            INTEGER(span_end(swaps)), WORD(pivots), INTEGER(backward ? -1 : 1));
}

int64_t kernel_factor_lu(struct call *call, struct view a, void *pivots)
{
    int64_t info = 0;
    if (view_is_empty(a))
        return 0;
    RUN(call, KERNEL_GETRF, &a.rows, &a.columns, a.base, &a.leading, pivots, &info);
    call_advance(call, lu_flops(a.rows, a.columns));
    return integer_get(call, &info, 0);
}

int64_t kernel_factor_cholesky(struct call *call, char uplo, struct view a)
{
    int64_t info = 0;
    RUN(call, KERNEL_POTRF, &uplo, &a.rows, a.base, &a.leading, &info, FLAG_LENGTH);
    call_advance(call, volume(a.rows, a.rows, a.rows) / 3);
    return integer_get(call, &info, 0);
}

void kernel_solve_lu(struct call *call, char transpose, struct view factors, const void *pivots,
                     struct view b)
{
    RUN(call, KERNEL_GETRS, &transpose, &b.rows, &b.columns, factors.base, &factors.leading,
        WORD(pivots), b.base, &b.leading, INTEGER(0), FLAG_LENGTH);
    call_advance(call, 2 * volume(b.rows, b.rows, b.columns));
}

void kernel_invert_upper(struct call *call, struct view a)
{
    RUN(call, KERNEL_TRTRI, WORD("U"), WORD("N"), &a.rows, a.base, &a.leading, INTEGER(0),
        FLAG_LENGTH, FLAG_LENGTH);
    call_advance(call, volume(a.rows, a.rows, a.rows) / 3);
}

void kernel_query_inverse(struct call *call, struct view a, void *pivots, void *work)
{
    RUN(call, KERNEL_GETRI, &a.rows, a.base, &a.leading, pivots, work, INTEGER(-1), INTEGER(0));
}

static size_t integer_bytes(const struct call *call)
{
    return call->wide_integers ? sizeof(int64_t) : sizeof(int32_t);
}

void *integer_address(const struct call *call, const void *array, int64_t index)
{
    return (char *)array + (size_t)index * integer_bytes(call);
}

int64_t integer_get(const struct call *call, const void *array, int64_t index)
{
    return integer_at(integer_address(call, array, index), call->wide_integers);
}

void integer_set(const struct call *call, void *array, int64_t index, int64_t value)
{
    memcpy(integer_address(call, array, index), &value, integer_bytes(call));
}
