#include "shim/blas/blas.h"

#include "shim/os/sandbox/sandbox.h"
#include "shim/pager/pager.h"
#include "shim/swap/swap.h"

enum { N, X, INCX, Y, INCY };

/* Entries that span less than the smallest window need no help. */
static void tell_pager(const struct binding *binding, int64_t count, void *start, int64_t increment,
                       bool is_written)
{
    const uint64_t bytes = binding->dialect.element->bytes;
    const struct strided_entries entries = {(uintptr_t)start, (uint64_t)count,
                                            mul_u64((uint64_t)increment, bytes), bytes};
    if (count < 2 || strided_span_bytes(&entries) <= LEAST_WINDOW_BYTES)
        return;
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    if (is_written)
        swap_expect_strided_fill(start);
    strided_walk_expect(&entries);
    reentry_guard_end(guard);
    signal_hold_end();
}

void copy_dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller)
{
    struct binding fallback;
    const struct binding *binding = dispatch_binding(symbol, caller, nesting, &fallback);
    const bool is_planned_for = nesting.frame && nesting.inner == INNER_FORWARDED;
    if (!is_planned_for && !has_withdrawn() && binding->probe.identity.integer_bytes != 0) {
        void *const *words = arguments->words;
        const bool wide = binding->dialect.wide_integers;
        const int64_t from = integer_at(words[INCX], wide), to = integer_at(words[INCY], wide);
        const struct vector_copy copy = {words[X], words[Y], integer_at(words[N], wide),
                                         from,     to,       binding->dialect.element,
                                         caller};
        const bool is_strided = from > 1 || to > 1;
        if (is_strided && numpy_copies_serve(&copy))
            return;
        if (is_strided)
            tell_pager(binding, copy.count, words[from > to ? X : Y], max_i64(from, to),
                       from <= to);
    }
    call_with(binding->real, arguments);
}
