/* The short way through for a call that is too small to plan. It is inline: nanoseconds count. */
#ifndef SPILLWAY_BLAS_ABI_SMALL_H
#define SPILLWAY_BLAS_ABI_SMALL_H

#include "shim/blas/abi/binding.h"
#include "shim/record/calls.h"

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

#define THIS_FRAME __builtin_frame_address(0)

/* Both belong to dispatch.c. */
extern __attribute__((visibility("hidden"))) _Thread_local struct nesting nesting;
extern __attribute__((visibility("hidden"))) uint64_t small_call_bytes;

static inline void nest(const struct binding *binding, enum inner_calls inner, const void *frame)
{
    nesting.inner = inner;
    nesting.frame = frame;
    nesting.real = binding->real;
}

/* The call that the function with this frame was called from inside, if any. */
static inline struct nesting nesting_around(const void *frame)
{
    return (uintptr_t)frame < (uintptr_t)nesting.frame ? nesting : (struct nesting){0};
}

static inline bool is_inside(struct nesting outer)
{
    return outer.frame && (outer.inner == INNER_FORWARDED || outer.inner == INNER_PLANNED);
}

static inline bool is_small(enum verdict verdict, const struct call_shape *shape)
{
    return verdict == VERDICT_NO_RESULT ||
           (verdict == VERDICT_VALID && shape->operand_bytes < small_call_bytes);
}

/* The symbol's binding, if it is known and this thread is in no routine. Otherwise NULL. */
static inline const struct binding *ready_binding(const struct symbol *symbol)
{
    const struct binding *binding =
        atomic_load_explicit(&symbol->for_everyone, memory_order_acquire);
    return binding && !nesting.frame && binding->probe.identity.integer_bytes != 0 ? binding : NULL;
}

/* Records and runs a small call. False, with nothing done, if it has to take the long way. */
static inline bool forward_small(const struct binding *binding, const struct arguments *arguments,
                                 struct call_shape shape, const void *frame)
{
    struct call_mark mark;
    shape.routine = binding->record_id;
    if (!record_untimed_begin(&mark, shape))
        return false;
    nest(binding, INNER_FORWARDED, frame);
    call_with(binding->real, arguments);
    nesting.frame = NULL;
    record_untimed_end(&mark);
    return true;
}

#endif
