/*
 * Linked into a copy of the library, this makes the benchmarks' baseline: the same spilled memory
 * under whole calls, which is what swap would give.
 */
#include "shim/blas/schedule/internal.h"
#include "tests/injector/wrap.h"

WRAPS(admit_call);

enum outcome __wrap_admit_call(struct call *call, const struct problem *problem)
{
    if (call->detail.spilled_operand_bytes == 0)
        return __real_admit_call(call, problem);
    call->pinned_count = 0;
    return OUTCOME_NO_SAVING;
}
