#include "shim/blas/kernels/kernels.h"

const struct kernel gemm_kernel = {"gemm", .cblas_form = "ttiiinmiminmi"};
const struct kernel syrk_kernel = {"syrk", .cblas_form = "utiinminmi"};
const struct kernel herk_kernel = {"syrk", "herk", .cblas_form = "utiirmirmi"};
const struct kernel trsm_kernel = {"trsm", .cblas_form = "sutdiinmimi"};
const struct kernel trmm_kernel = {"trmm", .cblas_form = "sutdiinmimi"};
const struct kernel real_scal_kernel = {"scal", .is_always_real = true};
const struct kernel laswp_kernel = {.name = "laswp"};

static void *flag_code(char flag, const char *letters, int first_code)
{
    return (void *)(first_code + (strchr(letters, flag) - letters));
}

/* Makes the same call in CBLAS's form. */
static void call_by_value(any_function *function, const struct element *element, const char *forms,
                          const struct arguments *fortran)
{
    void *words[MOST_WORDS] = {flag_code('C', "RC", CBLAS_ORDER)};
    double reals[REAL_REGISTERS] = {0};
    void **word = &words[1];
    double *real = reals;
    for (size_t i = 0; forms[i]; i++) {
        const char form = forms[i];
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
    call_with(function, &(struct arguments){words, (size_t)(word - words), reals});
}

static size_t index_of(const struct routine *routine, const struct kernel *kernel)
{
    size_t index = 0;
    while (index + 1 < ROUTINE_KERNELS && routine->kernels[index] != kernel)
        index++;
    CHECK(routine->kernels[index] == kernel);
    return index;
}

void kernel_run(const struct call *call, const struct kernel *kernel,
                const struct arguments *arguments)
{
    const struct binding *binding = call->binding;
    const size_t index = index_of(binding->routine, kernel);
    opening_begin(OPENING_FOR_LIBRARY);
    if (kernel->cblas_form && (binding->kernels_by_value & 1U << index))
        call_by_value(binding->kernels[index], call->element, kernel->cblas_form, arguments);
    else
        call_with(binding->kernels[index], arguments);
    opening_end();
}

any_function *kernel_address(const struct call *call, const struct kernel *kernel)
{
    any_function *const address = call->binding->kernels[index_of(call->binding->routine, kernel)];
    return address;
}

struct subdriver {
    const struct kernel *kernel;
    const struct arguments *arguments;
};

static void run_unguarded(struct call *call, struct view unused, void *context)
{
    (void)unused;
    const struct subdriver *subdriver = context;
    const enum inner_calls before = nesting.inner;
    call_guard_lift();
    nesting.inner = INNER_PLANNED;
    kernel_run(call, subdriver->kernel, subdriver->arguments);
    nesting.inner = before;
    call_guard_restore();
}

void subdriver_run(struct call *call, const struct kernel *kernel,
                   const struct arguments *arguments, const struct view *operands, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes = add_u64(bytes, operands[i].is_staged ? view_bytes(operands[i]) : 0);
    call->backend->begin_paging(call, 0, bytes);
    compute(call, run_unguarded, (struct view){0}, &(struct subdriver){kernel, arguments});
    call->backend->end_paging(call);
}

void kernel_multiply(struct call *call, const union scalar *alpha, struct operand a,
                     struct operand b, const union scalar *beta, struct view c)
{
    const int64_t depth = operand_columns(a);
    if (view_is_empty(c))
        return;
    kernel_run(call, &gemm_kernel,
               ARGUMENTS(&a.flag, &b.flag, &c.rows, &c.columns, INTEGER(depth), WORD(alpha),
                         a.stored.base, &a.stored.leading, b.stored.base, &b.stored.leading,
                         WORD(beta), c.base, &c.leading, FLAG_LENGTH, FLAG_LENGTH));
    call_advance(call, 2 * volume(c.rows, c.columns, depth));
}

void kernel_subtract(struct call *call, struct operand a, struct operand b, struct view c)
{
    if (operand_columns(a) > 0)
        kernel_multiply(call, &call->element->minus_one, a, b, &call->element->one, c);
}

void kernel_add_product(struct call *call, char side, const union scalar *alpha, struct operand a,
                        struct view b, struct view c)
{
    if (!view_is_empty(a.stored))
        kernel_multiply(call, alpha, side == 'L' ? a : as_stored(b), side == 'L' ? as_stored(b) : a,
                        &call->element->one, c);
}

void kernel_scale(struct call *call, const union scalar *beta, struct view c)
{
    const struct span none = {0};
    if (!scalar_equals(call->element, beta, &call->element->one))
        kernel_multiply(call, &call->element->zero, as_stored(view_columns(c, none)),
                        as_stored(view_rows(c, none)), beta, c);
}

void kernel_scale_reals(const struct call *call, double factor, void *reals, int64_t count)
{
    union scalar by;
    real_set(call->element, &by, 0, factor);
    if (factor != 1)
        kernel_run(call, &real_scal_kernel, ARGUMENTS(&count, &by, reals, INTEGER(1)));
}

void kernel_rank_update(struct call *call, const struct kernel *kernel, char uplo,
                        const union scalar *alpha, struct operand a, const union scalar *beta,
                        struct view c)
{
    const int64_t depth = operand_columns(a);
    if (view_is_empty(c))
        return;
    kernel_run(call, kernel,
               ARGUMENTS(&uplo, &a.flag, &c.rows, INTEGER(depth), WORD(alpha), a.stored.base,
                         &a.stored.leading, WORD(beta), c.base, &c.leading, FLAG_LENGTH,
                         FLAG_LENGTH));
    call_advance(call, volume(c.rows, c.rows, depth));
}

static void apply_triangle(struct call *call, const struct kernel *kernel, struct triangular how,
                           const union scalar *alpha, struct view a, struct view b)
{
    if (view_is_empty(b))
        return;
    kernel_run(call, kernel,
               ARGUMENTS(&how.side, &how.uplo, &how.transpose, &how.diagonal, &b.rows, &b.columns,
                         WORD(alpha), a.base, &a.leading, b.base, &b.leading, FLAG_LENGTH,
                         FLAG_LENGTH, FLAG_LENGTH, FLAG_LENGTH));
    call_advance(call, volume(b.rows, b.columns, a.rows));
}

void kernel_solve(struct call *call, struct triangular how, const union scalar *alpha,
                  struct view a, struct view b)
{
    apply_triangle(call, &trsm_kernel, how, alpha, a, b);
}

void kernel_multiply_triangular(struct call *call, struct triangular how, struct view a,
                                struct view b)
{
    apply_triangle(call, &trmm_kernel, how, &call->element->one, a, b);
}

void kernel_swap_rows(struct call *call, struct view a, const void *pivots, struct span swaps,
                      bool backward)
{
    if (!view_is_empty(a) && swaps.count > 0)
        kernel_run(call, &laswp_kernel,
                   ARGUMENTS(&a.columns, a.base, &a.leading, INTEGER(swaps.first + 1),
                             INTEGER(span_end(swaps)), WORD(pivots), INTEGER(backward ? -1 : 1)));
}

size_t integer_bytes(const struct call *call)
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
