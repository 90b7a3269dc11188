#include "shim/blas/dispatch.h"

#include "shim/blas/call.h"
#include "shim/record/calls.h"
#include "shim/system/settings.h"
#include "shim/system/visit.h"

/* Up to here a call is over before a plan could be made, and its operands can't matter. */
#define SMALL_BYTES (512 * KIB)

/* What becomes of the calls that a real routine makes back into us. None of them is recorded. */
enum inner_calls {
    INNER_NONE,      /* this thread is not inside a routine */
    INNER_FORWARDED, /* the outer call has planned for them */
    INNER_PLANNED,   /* it could not */
    INNER_REJECTED   /* it has a bad argument. Its xerbla may never return to clear this */
};

struct nesting {
    enum inner_calls inner;
    const void *frame; /* the outer call's, or NULL: a shallower call is not inside it */
    any_function *real;
};

static _Thread_local struct nesting nesting;
static uint64_t small_below_bytes = SMALL_BYTES;

void dispatch_start(void)
{
    if (settings()->block_columns)
        small_below_bytes = 0;
    calls_start();
}

#define THIS_FRAME __builtin_frame_address(0)

static inline void nest(const struct binding *binding, enum inner_calls inner, const void *frame)
{
    nesting.inner = inner;
    nesting.frame = frame;
    nesting.real = binding->real;
}

static bool is_fallback(enum outcome outcome)
{
    return outcome >= OUTCOME_BAD_ARGUMENT;
}

/* `mark` is NULL for an inner call. */
static void run_planned(const struct binding *binding, const struct arguments *arguments,
                        struct call_mark *mark)
{
    struct problem problem = {0};
    struct reader reader = reader_of(binding->dialect, arguments);
    binding->routine->read(&reader, &problem);
    struct call call;
    struct visit visit = visit_begin();
    enum outcome outcome = call_begin(&call, binding, &problem, mark);
    if (outcome == OUTCOME_BLOCKED) {
        nest(binding, INNER_FORWARDED, THIS_FRAME);
        if (!binding->routine->run(&call, &problem))
            outcome = OUTCOME_NO_WORKSPACE;
    }
    if (outcome != OUTCOME_BLOCKED) {
        visit_end(visit);
        nest(binding, is_fallback(outcome) ? INNER_PLANNED : INNER_FORWARDED, THIS_FRAME);
        call_with(binding->real, arguments);
        visit = visit_begin();
    }
    call_end(&call, outcome);
    visit_end(visit);
}

static inline bool is_small(enum verdict verdict, const struct call_shape *shape)
{
    return verdict == VERDICT_NO_RESULT ||
           (verdict == VERDICT_VALID && shape->operand_bytes < small_below_bytes);
}

static void run_unplanned(const struct binding *binding, const struct arguments *arguments,
                          const struct call_shape *shape, enum inner_calls inner,
                          enum outcome outcome)
{
    struct call_mark mark;
    record_call_begin(&mark, shape, outcome != OUTCOME_UNKNOWN_INTEGERS);
    nest(binding, inner, THIS_FRAME);
    call_with(binding->real, arguments);
    record_call_end(&mark, outcome, NULL);
}

static void handle(const struct binding *binding, const struct arguments *arguments,
                   enum inner_calls outer)
{
    struct call_shape shape = {.routine = binding->record_id};
    const bool readable = binding->probe.identity.integer_bytes != 0;
    const enum verdict verdict =
        readable ? binding->routine->measure(&binding->dialect, arguments, &shape)
                 : VERDICT_NO_RESULT;
    const bool bad = verdict == VERDICT_BAD_ARGUMENT;
    const bool recorded = outer == INNER_NONE || (outer == INNER_REJECTED && !bad);
    if (!bad && !is_small(verdict, &shape)) {
        struct call_mark mark;
        if (recorded)
            record_call_begin(&mark, &shape, false);
        run_planned(binding, arguments, recorded ? &mark : NULL);
    } else if (!recorded) {
        call_with(binding->real, arguments);
    } else if (bad) {
        run_unplanned(binding, arguments, &shape, INNER_REJECTED, OUTCOME_BAD_ARGUMENT);
    } else if (!readable) {
        run_unplanned(binding, arguments, &shape, INNER_PLANNED, OUTCOME_UNKNOWN_INTEGERS);
    } else {
        run_unplanned(binding, arguments, &shape, INNER_FORWARDED, OUTCOME_SMALL);
    }
}

static __attribute__((noinline)) void dispatch_in_full(struct symbol *symbol,
                                                       const struct arguments *arguments,
                                                       const void *caller, const void *frame)
{
    const struct nesting outer =
        (uintptr_t)frame < (uintptr_t)nesting.frame ? nesting : (struct nesting){0};
    const bool inside = outer.inner == INNER_FORWARDED || outer.inner == INNER_PLANNED;
    struct binding spare;
    const struct binding *binding =
        atomic_load_explicit(&symbol->for_everyone, memory_order_acquire);
    /* A library's tail call would look like our own, so an inner call is taken to be its. */
    if (!binding)
        binding = binding_for_caller(symbol, inside ? (const void *)outer.real : caller, &spare);
    if (outer.inner == INNER_FORWARDED)
        call_with(binding->real, arguments);
    else
        handle(binding, arguments, outer.inner);
    nesting = inside ? outer : (struct nesting){0};
}

void dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller)
{
    const struct binding *binding =
        atomic_load_explicit(&symbol->for_everyone, memory_order_acquire);
    if (binding && !nesting.frame && binding->probe.identity.integer_bytes != 0) {
        struct call_shape shape;
        shape.routine = binding->record_id;
        if (is_small(binding->routine->measure(&binding->dialect, arguments, &shape), &shape)) {
            struct call_mark mark;
            record_small_begin(&mark, &shape);
            nest(binding, INNER_FORWARDED, THIS_FRAME);
            call_with(binding->real, arguments);
            nesting.frame = NULL;
            record_small_end(&mark);
            return;
        }
    }
    dispatch_in_full(symbol, arguments, caller, THIS_FRAME);
}
