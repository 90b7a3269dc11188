/*
 * What a program's seccomp filter still lets us do, and whether we have withdrawn from the process.
 * The answers belong to the whole process, and any thread may ask for them with no lock.
 * own_calls.h lists every system call that we make.
 */
#ifndef SPILLWAY_OS_SANDBOX_SANDBOX_H
#define SPILLWAY_OS_SANDBOX_SANDBOX_H

#include "planner/common/common.h"

#include <linux/filter.h>
#include <stdatomic.h>

/* ---- filter.c ---- */
/* Judges a seccomp filter before it goes in, by running its BPF program on calls of our own. */

struct filter_terms {
    unsigned forbidden; /* a set of `enum purpose` */
    /* What the program itself may still be able to do. */
    bool may_fork;
    bool may_exec;
    bool may_discard; /* or remap */
};

/* False if the kernel will refuse it as unreadable or too long. */
bool filter_is_readable(const struct sock_fprog *filter);

/* Whatever can't be shown to be harmless is forbidden. */
struct filter_terms filter_judge(const struct sock_fprog *filter);

/* ---- unseen_fork.c ---- */
/*
 * Some children run no code of ours at their birth: one that has its own stack or thread pointer,
 * or that a raw call made. Such a child lacks our threads, and may have inherited their locks. It
 * finds a page of ours wiped, and we withdraw from it as soon as it calls us.
 */

/* NULL until it is needed. It points to false in a new child. */
extern bool *_Atomic unseen_fork_mark __attribute__((visibility("hidden")));

/* `withdraw` has to call sandbox_forbid() before it can ask has_withdrawn(). */
void unseen_fork_on_notice(void (*withdraw)(void));

/* Before a thread of ours first takes a lock, and before a fork that will be unseen. */
void unseen_fork_watch(void);

/* Around a fork whose child sets itself up, under all our locks. */
void seen_fork_begin(void);
void seen_fork_end(void);

bool unseen_fork_notice(void);

/* True if this is such a child, from which we have now withdrawn. */
static inline bool unseen_fork_withdraws(void)
{
    const bool *mark = unseen_fork_mark;
    return mark && !*mark && unseen_fork_notice();
}

/* ---- sandbox.c ---- */
/*
 * What the program's seccomp filters keep us from doing. A filter can't be read back, so this knows
 * only of those that were installed through us: by this program, or by one that started it.
 */

/* What we make system calls for. Other programs are told these values, so they never change. */
enum purpose {
    FOR_ANYTHING = 1,
    FOR_PAUSE = 2,      /* the calls that a paused thread makes to finish its own */
    FOR_PROCESS = 4,    /* starting the helper, or the child that tries a BLAS */
    FOR_HELPER = 8,     /* the calls that only the helper makes */
    FOR_TRACER = 16,    /* naming the helper as our tracer */
    FOR_OWN_TABLE = 32, /* a table of descriptors, before Linux 5.9 */
    FOR_LOCKS = 64,     /* doing the work of mlockall() */
    EVERY_PURPOSE = 255
};

extern atomic_uint sandbox_forbidden __attribute__((visibility("hidden")));

/* Whether a filter might punish a call for any of these purposes. */
static inline bool sandbox_forbids(unsigned purposes)
{
    return atomic_load_explicit(&sandbox_forbidden, memory_order_relaxed) &
           (purposes | FOR_ANYTHING);
}

/* We then make no system call of our own, and don't read the clock: strict mode forbids that. */
static inline bool has_withdrawn(void)
{
    return UNLIKELY(sandbox_forbids(FOR_ANYTHING) || unseen_fork_withdraws());
}

void sandbox_forbid(unsigned purposes);

/* Before a filter goes in that lets the program start others. They learn what it forbids. */
void sandbox_pass_on(unsigned purposes);

/* Before our first system call. Returns has_withdrawn(), which a sanitizer also makes true. */
bool sandbox_inherit(void);

#endif
