#include "tests/injector/scope.h"

#include "tests/injector/budget.h"
#include "tests/injector/events.h"
#include "tests/injector/memory.h"
#include "tests/injector/wrap.h"

#include <err.h>

WRAPS(call_begin);
WRAPS(call_end);
WRAPS(transfer_run);

static _Thread_local const struct call *blocked;
static _Thread_local bool deciding;
static _Thread_local const struct transfer_tools *moving;

const struct call *scope_call(void)
{
    return blocked;
}

bool scope_is_deciding(void)
{
    return deciding;
}

const struct transfer_tools *scope_transfer(void)
{
    return moving;
}

enum outcome __wrap_call_begin(struct call *call, const struct binding *binding,
                               struct problem *problem, struct call_mark *mark)
{
    /* A call that could not start runs whole, and the calls that it makes meet its faults. */
    if (blocked)
        return __real_call_begin(call, binding, problem, mark);
    deciding = true;
    const enum outcome outcome = __real_call_begin(call, binding, problem, mark);
    deciding = false;
    if (outcome == OUTCOME_BLOCKED) {
        events_begin(call->element->letter, binding->routine->name, problem->m, problem->n,
                     problem->k);
        forget_budget();
        watch_heap();
        blocked = call;
    }
    return outcome;
}

void __wrap_call_end(struct call *call, enum outcome outcome)
{
    __real_call_end(call, outcome);
    if (call != blocked)
        return;
    blocked = NULL;
    if (outcome != OUTCOME_BLOCKED)
        event_count(EVENT_RUN_WHOLE);
    events_end();
    if (budget_window().workspace_bytes != 0)
        errx(1, "%s kept workspace after its end", call->binding->routine->name);
}

void __wrap_transfer_run(const struct transfer *transfer, struct transfer_tools *tools)
{
    const char *last = transfer->spilled + (transfer->strips - 1) * transfer->spilled_stride_bytes +
                       transfer->strip_bytes - 1;
    if (is_spilled(transfer->spilled, 1) != is_spilled(last, 1))
        event_count(EVENT_PARTLY_SPILLED);
    moving = tools;
    __real_transfer_run(transfer, tools);
    moving = NULL;
}
