#include "shim/blas/schedule/internal.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unwind.h>

/* glibc runs these handlers in longjmp() too, unlike those of pthread_cleanup_push(). */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);

struct frame {
    const struct interruption_hooks *hooks;
    void *owner;
    struct frame *outer; /* a call that this one is made inside, at an opening */
    struct _pthread_cleanup_buffer cleanup;
    struct reentry_guard guard;
    struct nesting nesting; /* as the call found it */
    stack_t signal_stack;   /* the thread's, if it is out of use until the call ends */
    enum opening opening;
    bool watches_exit;
    bool is_abandoned;
};

static _Thread_local struct frame *innermost;

void opening_begin(enum opening kind)
{
    struct frame *frame = innermost;
    if (!frame || frame->is_abandoned)
        return;
    CHECK(frame->opening == OPENING_NONE && lock_none_is_held());
    frame->opening = kind;
    signal_hold_end();
}

void opening_end(void)
{
    struct frame *frame = innermost;
    if (!frame || frame->is_abandoned)
        return;
    signal_hold_begin();
    frame->opening = OPENING_NONE;
}

void call_guard_lift(void)
{
    reentry_guard_end(innermost->guard);
}

void call_guard_restore(void)
{
    innermost->guard = reentry_guard_begin();
}

/*
 * glibc runs no cleanup handler for a jump from a signal stack that lies in one of the thread's
 * outer frames. So during the call, handlers run on the ordinary stack in place of such a one.
 */
static void set_signal_stack_aside(struct frame *frame)
{
    const uintptr_t here = (uintptr_t)frame;
    /* Any thread but the first has its descriptor at the top of its stack. */
    const uintptr_t top = pthread_self() > here ? pthread_self() : UINTPTR_MAX;
    stack_t stack = {0};
    RAW(SYS_sigaltstack, NULL, &stack);
    if (here < (uintptr_t)stack.ss_sp && (uintptr_t)stack.ss_sp < top)
        RAW(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, &frame->signal_stack);
}

/* A pending signal comes in last, when the thread is as the call found it. */
static void end_frame(struct frame *frame)
{
    _pthread_cleanup_pop(&frame->cleanup, false);
    if (frame->signal_stack.ss_sp)
        RAW(SYS_sigaltstack, &frame->signal_stack, NULL);
    innermost = frame->outer;
    nesting = frame->nesting;
    reentry_guard_end(frame->guard);
    signal_hold_end();
}

static void abandon(void *argument)
{
    struct frame *frame = argument;
    if (frame != innermost)
        return;
    if (frame->opening != OPENING_NONE && !frame->is_abandoned)
        signal_hold_begin();
    frame->guard.saved_errno = reentry_guard_begin().saved_errno;
    if (!frame->is_abandoned) {
        frame->is_abandoned = true;
        frame->hooks->abandon(frame->owner, frame->opening == OPENING_FOR_LIBRARY);
    }
    end_frame(frame);
}

/* The unwinder calls this as an exception or pthread_exit() passes run_in_frame(). */
static __attribute__((used)) _Unwind_Reason_Code
call_personality(int version, _Unwind_Action actions, _Unwind_Exception_Class class,
                 struct _Unwind_Exception *exception, struct _Unwind_Context *context)
{
    (void)version, (void)class, (void)exception, (void)context;
    if ((actions & _UA_CLEANUP_PHASE) && innermost)
        abandon(innermost);
    return _URC_CONTINUE_UNWIND;
}

/* The compiler's way, a cleanup attribute under -fexceptions, would need libgcc_s at load time. */
static __attribute__((noinline)) void run_in_frame(const struct frame *frame)
{
    __asm__ volatile(".cfi_personality 0x1b, call_personality"); /* a relative 32-bit address */
    frame->hooks->run(frame->owner);
    __asm__ volatile(""); /* so that the call above is no tail call */
}

/*
 * A jump can pass unseen, by a run time's own means. What those calls held is lost,
 * but their frames must not be believed.
 */
static struct frame *innermost_alive(void)
{
    if (!innermost)
        return NULL;
    struct _pthread_cleanup_buffer probe;
    _pthread_cleanup_push(&probe, abandon, NULL);
    _pthread_cleanup_pop(&probe, false);
    if (!probe.__prev || innermost->cleanup.__routine != abandon ||
        innermost->cleanup.__arg != innermost)
        innermost = NULL;
    return innermost;
}

void interruptible_run(const struct interruption_hooks *hooks, void *owner)
{
    struct frame frame = {hooks, owner, innermost_alive(), .nesting = nesting};
    signal_hold_begin();
    frame.guard = reentry_guard_begin();
    set_signal_stack_aside(&frame);
    innermost = &frame;
    _pthread_cleanup_push(&frame.cleanup, abandon, &frame);
    run_in_frame(&frame);
    end_frame(&frame);
}

static void abandon_all(void)
{
    while (innermost_alive())
        abandon(innermost);
}

bool interruption_is_possible(void)
{
    return innermost != NULL;
}

/* After a jump to another stack, or from one, the program may come back to the call. */
void interruption_before_jump(uintptr_t stack_pointer)
{
    while (innermost_alive() && (uintptr_t)innermost < stack_pointer &&
           is_on_own_stack((uintptr_t)innermost) && is_on_own_stack(stack_pointer))
        abandon(innermost);
}

/* The exit handler that was registered last runs first. */
void interruption_watch_exit(void)
{
    if (innermost && !innermost->watches_exit)
        innermost->watches_exit = atexit(abandon_all) == 0;
}

/* With no opening, it is the handler of a fault in our own code that forks, and nothing goes on. */
void interruptions_before_fork(void)
{
    for (const struct frame *frame = innermost_alive(); frame; frame = frame->outer)
        if (frame->opening != OPENING_NONE)
            frame->hooks->before_fork(frame->owner);
}

void interruptions_after_fork(bool in_child)
{
    for (const struct frame *frame = innermost; frame; frame = frame->outer)
        if (frame->opening != OPENING_NONE)
            frame->hooks->after_fork(frame->owner, in_child);
}
