#include "shim/blas/kernels/subdriver.h"

#include "shim/blas/abi/small.h"
#include "shim/blas/schedule/admission.h"
#include "shim/blas/schedule/interruption.h"
#include "shim/pager/governor.h"

static void run_unguarded(struct call *call, const struct kernel *kernel,
                          const struct arguments *arguments)
{
    const enum inner_calls before = nesting.inner;
    call_guard_lift();
    nesting.inner = INNER_PLANNED;
    kernel_run(call, kernel, arguments);
    nesting.inner = before;
    call_guard_restore();
}

void subdriver_run(struct call *call, const struct kernel *kernel,
                   const struct arguments *arguments, const struct view *operands, size_t count)
{
    if (call->dry) {
        for (size_t i = 0; i < count; i++)
            if (operands[i].on_disk)
                call->dry->paged_bytes = add_u64(call->dry->paged_bytes, view_bytes(operands[i]));
        return;
    }
    paging_begin(call);
    run_unguarded(call, kernel, arguments);
    paging_end(call);
}

void paging_begin(struct call *call)
{
    call_release_all(call);
    if (call->detail.spilled_operand_bytes > 0)
        governor_wake();
}

void paging_end(struct call *call)
{
    if (call->detail.spilled_operand_bytes > 0) {
        admit_again(call);
        governor_make_room();
    }
}
