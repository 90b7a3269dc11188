#include "shim/blas/blas.h"

#include "shim/blas/loops/loops.h"
#include "shim/os/sandbox/sandbox.h"
#include "shim/os/threads/threads.h"

static bool run_transposition(struct call *call, const struct problem *problem)
{
    copy_by_blocks(call, problem->b, (struct operand){problem->a, 'T'});
    return true;
}

const struct routine copy_routine = {.name = "copy", .run = run_transposition};

static void leave_to_caller(void)
{
}

bool transposition_may_help(void)
{
    return !nesting.frame && !reentry_guard_is_active() && !has_withdrawn() &&
           (spilled_total_bytes() > 0 || swap_summary().can_swap || small_call_bytes == 0);
}

bool transpose_in_blocks(const struct element *element, struct view to, struct view from)
{
    const struct binding binding = {.real = leave_to_caller,
                                    .routine = &copy_routine,
                                    .dialect = {.element = element},
                                    .has_kernels = true,
                                    .probe = intrinsic_probe};
    return transposition_may_help() &&
           dispatch_problem(&binding, &(struct problem){.a = from, .b = to, .writes_b = true});
}
