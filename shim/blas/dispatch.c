#include "shim/blas/dispatch.h"

#include "shim/blas/call.h"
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
    const void *frame; /* the outer call's: a shallower call is not inside it */
    any_function *real;
};

static _Thread_local struct nesting nesting;

#define THIS_FRAME __builtin_frame_address(0)

static inline void forward(const struct binding *binding, const struct arguments *arguments,
                           enum inner_calls inner, const void *frame)
{
    nesting = (struct nesting){inner, frame, binding->real};
    call_with(binding->real, arguments);
}

static inline uint64_t operand_bytes(const struct problem *problem)
{
    return add_u64(view_bytes(problem->a), add_u64(view_bytes(problem->b), view_bytes(problem->c)));
}

static inline bool has_no_result(const struct problem *problem)
{
    return (problem->writes_a && view_is_empty(problem->a)) ||
           (problem->writes_b && view_is_empty(problem->b)) ||
           (problem->writes_c && view_is_empty(problem->c));
}

static bool is_fallback(enum outcome outcome)
{
    return outcome >= OUTCOME_BAD_ARGUMENT;
}

/* `mark` is NULL for an inner call. */
static __attribute__((noinline)) void run_planned(const struct binding *binding,
                                                  const struct arguments *arguments,
                                                  struct problem *problem, struct call_mark *mark)
{
    struct call call;
    struct visit visit = visit_begin();
    enum outcome outcome = call_begin(&call, binding, problem, mark);
    if (outcome == OUTCOME_BLOCKED) {
        nesting = (struct nesting){INNER_FORWARDED, THIS_FRAME, binding->real};
        if (!binding->routine->run(&call, problem))
            outcome = OUTCOME_NO_WORKSPACE;
    }
    if (outcome != OUTCOME_BLOCKED) {
        visit_end(visit);
        forward(binding, arguments, is_fallback(outcome) ? INNER_PLANNED : INNER_FORWARDED,
                THIS_FRAME);
        visit = visit_begin();
    }
    call_end(&call, outcome);
    visit_end(visit);
}

static inline void read_problem(const struct binding *binding, const struct arguments *arguments,
                                struct problem *problem, bool *bad)
{
    struct reader reader = {.word = arguments->words,
                            .real = arguments->reals,
                            .element = binding->element,
                            .by_value = binding->convention == CONVENTION_CBLAS,
                            .wide_integers =
                                binding->probe.identity.integer_bytes == sizeof(int64_t)};
    if (reader.by_value)
        reader.row_major = read_choice(&reader, "RC", CBLAS_ORDER) == 'R';
    binding->routine->read(&reader, problem);
    *bad = reader.bad;
}

static inline void handle(const struct binding *binding, const struct arguments *arguments,
                          enum inner_calls outer)
{
    static const struct problem blank;
    struct problem problem = blank;
    bool bad = false;
    const bool readable = binding->probe.identity.integer_bytes != 0;
    if (readable)
        read_problem(binding, arguments, &problem, &bad);
    struct call_shape shape = {.routine = binding->record_id};
    if (!bad)
        shape = (struct call_shape){binding->record_id,
                                    (uint64_t)problem.m,
                                    (uint64_t)problem.n,
                                    (uint64_t)problem.k,
                                    mul_u64(problem.flops, binding->element->is_complex ? 4 : 1),
                                    operand_bytes(&problem)};
    const bool small = bad || !readable || has_no_result(&problem) ||
                       (shape.operand_bytes <= SMALL_BYTES && settings()->block_columns == 0);
    const bool recorded = outer == INNER_NONE || (outer == INNER_REJECTED && !bad);
    struct call_mark mark;
    if (recorded)
        record_call_begin(&mark, &shape, small && readable);
    if (!small) {
        run_planned(binding, arguments, &problem, recorded ? &mark : NULL);
        return;
    }
    forward(binding, arguments,
            bad        ? INNER_REJECTED
            : readable ? INNER_FORWARDED
                       : INNER_PLANNED,
            THIS_FRAME);
    if (recorded)
        record_call_end(&mark,
                        bad        ? OUTCOME_BAD_ARGUMENT
                        : readable ? OUTCOME_SMALL
                                   : OUTCOME_UNKNOWN_INTEGERS,
                        NULL);
}

void dispatch(struct symbol *symbol, const struct arguments *arguments, const void *caller)
{
    struct nesting outer = nesting;
    if ((uintptr_t)THIS_FRAME >= (uintptr_t)outer.frame)
        outer = (struct nesting){INNER_NONE, NULL, NULL};
    struct binding spare;
    const struct binding *binding =
        atomic_load_explicit(&symbol->for_everyone, memory_order_acquire);
    /* A library's tail call would look like our own, so an inner call is taken to be its. */
    if (!binding)
        binding = binding_for_caller(symbol,
                                     outer.inner == INNER_FORWARDED || outer.inner == INNER_PLANNED
                                         ? (const void *)outer.real
                                         : caller,
                                     &spare);
    if (outer.inner == INNER_FORWARDED)
        call_with(binding->real, arguments);
    else
        handle(binding, arguments, outer.inner);
    nesting = outer.inner == INNER_REJECTED ? (struct nesting){INNER_NONE, NULL, NULL} : outer;
}
