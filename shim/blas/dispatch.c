#include "shim/blas/blas.h"

#include "shim/blas/kernels/kernels.h"
#include "shim/os/sandbox/sandbox.h"

/* Up to here a call is over before a plan could be made, and its operands can't matter. */
#define SMALL_BYTES (512 * KIB)

_Thread_local struct nesting nesting;
uint64_t small_call_bytes = SMALL_BYTES;

uint64_t dispatch_small_bytes(void)
{
    return settings()->block_columns ? 0 : SMALL_BYTES;
}

void dispatch_start(void)
{
    small_call_bytes = dispatch_small_bytes();
}

static bool run_blocked(struct call *call, const struct problem *problem,
                        const struct arguments *arguments)
{
    const struct best_lengths lengths = work_query(call, problem, arguments);
    if (!work_is_ample(call, problem, &lengths) || !call->binding->routine->run(call, problem))
        return false;
    work_store_lengths(call, problem, &lengths);
    return true;
}

struct planned_call {
    struct call call;
    const struct binding *binding;
    const struct arguments *arguments;
    struct call_mark *mark; /* NULL for an inner call */
    struct problem problem;
    enum outcome outcome;
};

static void run_call(void *owner)
{
    struct planned_call *planned = owner;
    const struct binding *binding = planned->binding;
    struct call *call = &planned->call;
    planned->outcome = call_begin(call, binding, &planned->problem, planned->mark);
    if (planned->outcome == OUTCOME_BLOCKED) {
        nest(binding, INNER_FORWARDED, THIS_FRAME);
        if (!run_blocked(call, &planned->problem, planned->arguments)) {
            planned->outcome = OUTCOME_NO_WORKSPACE;
            call_release_all(call); /* the whole call's inner calls will need the room */
        }
    }
    if (planned->outcome != OUTCOME_BLOCKED) {
        call_guard_lift();
        nest(binding, is_fallback(planned->outcome) ? INNER_PLANNED : INNER_FORWARDED, THIS_FRAME);
        opening_begin(OPENING_FOR_LIBRARY);
        call_with(binding->real, planned->arguments);
        opening_end();
        call_guard_restore();
    }
    call_end(call, planned->outcome);
}

static void abandon(void *owner, bool was_in_library)
{
    struct planned_call *planned = owner;
    call_abandon(&planned->call, planned->outcome, was_in_library);
}

static enum outcome run_planned(struct planned_call *planned)
{
    static const struct interruption_hooks hooks = {run_call, abandon, call_before_fork,
                                                    call_after_fork};
    planned->outcome = OUTCOME_FITS;
    interruptible_run(&hooks, planned);
    return planned->outcome;
}

bool dispatch_problem(const struct binding *binding, const struct problem *problem)
{
    struct planned_call planned = {
        .binding = binding, .arguments = ARGUMENTS(NULL), .problem = *problem};
    const enum outcome outcome = run_planned(&planned);
    nesting = (struct nesting){0};
    return outcome == OUTCOME_BLOCKED;
}

static void read_problem(const struct binding *binding, const struct arguments *arguments,
                         struct problem *problem)
{
    struct reader reader = reader_of(binding->dialect, arguments);
    binding->routine->read(&reader, problem);
}

static __attribute__((noinline)) void
expect_copies(const struct binding *binding, const struct arguments *arguments, const void *caller)
{
    struct problem problem = {0};
    read_problem(binding, arguments, &problem);
    numpy_copies_expect(binding, &problem, caller);
}

static __attribute__((noinline)) void
run_large(const struct binding *binding, const struct arguments *arguments, struct call_mark *mark)
{
    struct planned_call planned = {.binding = binding, .arguments = arguments, .mark = mark};
    read_problem(binding, arguments, &planned.problem);
    run_planned(&planned);
}

static void run_unplanned(const struct binding *binding, const struct arguments *arguments,
                          const struct call_shape *shape, enum inner_calls inner,
                          enum outcome outcome)
{
    struct call_mark mark;
    record_call_begin(&mark, shape, outcome != OUTCOME_UNKNOWN_INTEGERS);
    nest(binding, inner, THIS_FRAME);
    /* Libraries differ in how they report a bad argument, and the program expects its own's way. */
    call_with(outcome == OUTCOME_BAD_ARGUMENT ? binding->own : binding->real, arguments);
    record_call_end(&mark, outcome, NULL);
}

static void handle(const struct binding *binding, const struct arguments *arguments,
                   enum inner_calls outer, const void *caller)
{
    struct call_shape shape = {.routine = binding->record_id};
    const bool readable = binding->probe.identity.integer_bytes != 0;
    const enum verdict verdict =
        readable ? binding->routine->measure(&binding->dialect, arguments, &shape)
                 : VERDICT_NO_RESULT;
    const bool bad = verdict == VERDICT_BAD_ARGUMENT;
    const bool recorded = outer == INNER_NONE || (outer == INNER_REJECTED && !bad);
    const bool is_large = !bad && !is_small(verdict, &shape);
    if (is_large && verdict == VERDICT_VALID) {
        struct call_mark mark;
        if (recorded)
            record_call_begin(&mark, &shape, false);
        run_large(binding, arguments, recorded ? &mark : NULL);
    } else if (!recorded) {
        call_with(bad ? binding->own : binding->real, arguments);
    } else if (bad) {
        run_unplanned(binding, arguments, &shape, INNER_REJECTED, OUTCOME_BAD_ARGUMENT);
    } else if (!readable) {
        run_unplanned(binding, arguments, &shape, INNER_PLANNED, OUTCOME_UNKNOWN_INTEGERS);
    } else {
        run_unplanned(binding, arguments, &shape, INNER_FORWARDED, OUTCOME_SMALL);
    }
    if (is_large && recorded && binding->routine->is_lapack)
        expect_copies(binding, arguments, caller);
}

const struct binding *dispatch_binding(struct symbol *symbol, const void *caller,
                                       struct nesting outer, struct binding *fallback)
{
    const struct binding *binding =
        atomic_load_explicit(&symbol->for_everyone, memory_order_acquire);
    /* A library's tail call looks like a call of our own. */
    return binding
               ? binding
               : binding_for_caller(
                     symbol,
                     is_inside(outer) && is_our_code(caller) ? (const void *)outer.real : caller,
                     fallback);
}

static __attribute__((noinline)) void dispatch_in_full(struct symbol *symbol,
                                                       const struct arguments *arguments,
                                                       const void *caller, const void *frame)
{
    const struct nesting outer = nesting_around(frame);
    struct binding fallback;
    const struct binding *binding = dispatch_binding(symbol, caller, outer, &fallback);
    /* Under the guard it comes from a signal handler, and would wait for the call under it. */
    if (outer.inner == INNER_FORWARDED || reentry_guard_is_active() || has_withdrawn())
        call_with(binding->real, arguments);
    else
        handle(binding, arguments, outer.inner, caller);
    nesting = is_inside(outer) ? outer : (struct nesting){0};
}

void dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller,
              const void *frame)
{
    const struct binding *binding = ready_binding(symbol);
    struct call_shape shape = {0};
    if (!binding ||
        !is_small(binding->routine->measure(&binding->dialect, arguments, &shape), &shape) ||
        !forward_small(binding, arguments, shape, frame))
        dispatch_in_full(symbol, arguments, caller, frame);
}
