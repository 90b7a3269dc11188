#include "shim/os/sandbox/own_calls.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stddef.h>

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

enum fate { FATE_ALLOWED = 1, FATE_REFUSED = 2, FATE_PUNISHED = 4 };

/* The accumulator on arrival at an instruction. Other registers always count as unknown. */
struct arrival {
    bool is_reached;
    bool is_known;
    uint32_t value;
};

struct trial {
    const struct sock_fprog *filter;
    struct arrival *arrivals; /* one for each instruction */
};

static const struct arrival unknown = {.is_reached = true};

static struct arrival known(uint32_t value)
{
    return (struct arrival){true, true, value};
}

bool filter_is_readable(const struct sock_fprog *filter)
{
    if (!word_is_readable((uintptr_t)filter) || !word_is_readable((uintptr_t)&filter->filter) ||
        filter->len == 0 || filter->len > BPF_MAXINSNS)
        return false;
    const uintptr_t last = (uintptr_t)filter->filter + (filter->len - 1U) * sizeof *filter->filter;
    for (uintptr_t at = (uintptr_t)filter->filter; at < last; at += page_bytes())
        if (!word_is_readable(at))
            return false;
    return word_is_readable(last);
}

/* A supervisor or a tracer may do anything, and an error of 0 would pass for success. */
static enum fate fate_of(uint32_t result)
{
    const uint32_t action = result & SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG)
        return FATE_ALLOWED;
    return action == SECCOMP_RET_ERRNO && (result & SECCOMP_RET_DATA) ? FATE_REFUSED
                                                                      : FATE_PUNISHED;
}

/* Both of our processors put the low half of an argument first. */
static struct arrival load(const struct own_call *call, uint32_t offset)
{
    const size_t argument = offsetof(struct seccomp_data, args) + call->argument * sizeof(uint64_t);
    if (offset == offsetof(struct seccomp_data, nr))
        return known((uint32_t)call->number);
    if (offset == offsetof(struct seccomp_data, arch))
        return known(OWN_ARCHITECTURE);
    if (call->has_argument && (offset == argument || offset == argument + sizeof(uint32_t)))
        return known(offset == argument ? call->value : 0);
    return unknown;
}

static struct arrival execute(struct sock_filter step, struct arrival a,
                              const struct own_call *call)
{
    if (step.code == (BPF_LD | BPF_W | BPF_ABS))
        return load(call, step.k);
    if (step.code == (BPF_LD | BPF_IMM))
        return known(step.k);
    if (step.code == (BPF_ALU | BPF_AND) && (a.is_known || step.k == 0))
        return known(a.value & step.k);
    const unsigned class = BPF_CLASS(step.code);
    const bool keeps = class == BPF_ST || class == BPF_STX || class == BPF_LDX ||
                       step.code == (BPF_MISC | BPF_TAX);
    return keeps ? a : unknown;
}

static bool holds(struct sock_filter jump, uint32_t value)
{
    switch (BPF_OP(jump.code)) {
    case BPF_JEQ:
        return value == jump.k;
    case BPF_JGT:
        return value > jump.k;
    case BPF_JGE:
        return value >= jump.k;
    default:
        return value & jump.k;
    }
}

/* The kernel refuses a program that runs past its end. */
static void arrive(const struct trial *trial, uint64_t at, struct arrival a)
{
    if (at >= trial->filter->len)
        return;
    struct arrival *there = &trial->arrivals[at];
    const bool agrees = there->is_known && a.is_known && there->value == a.value;
    *there = !there->is_reached || agrees ? a : unknown;
}

/* The set of fates that the call may meet. Jumps only go forward, so one pass finds them all. */
static unsigned fates_of(const struct trial *trial, struct own_call call)
{
    unsigned fates = 0;
    memset(trial->arrivals, 0, trial->filter->len * sizeof *trial->arrivals);
    trial->arrivals[0] = unknown;
    for (uint64_t at = 0; at < trial->filter->len; at++) {
        const struct sock_filter step = trial->filter->filter[at];
        const struct arrival a = trial->arrivals[at];
        if (!a.is_reached)
            continue;
        if (step.code == (BPF_RET | BPF_A)) {
            fates |= a.is_known ? fate_of(a.value) : FATE_ALLOWED | FATE_PUNISHED;
        } else if (BPF_CLASS(step.code) == BPF_RET) {
            fates |= fate_of(step.k);
        } else if (step.code == (BPF_JMP | BPF_JA)) {
            arrive(trial, at + 1 + step.k, a);
        } else if (BPF_CLASS(step.code) == BPF_JMP) {
            const bool is_decided = a.is_known && BPF_SRC(step.code) == BPF_K;
            if (!is_decided || holds(step, a.value))
                arrive(trial, at + 1 + step.jt, a);
            if (!is_decided || !holds(step, a.value))
                arrive(trial, at + 1 + step.jf, a);
        } else {
            arrive(trial, at + 1, execute(step, a, &call));
        }
    }
    return fates;
}

/* A handler of SIGSYS, or a supervisor, can't fork or discard for it without a call of its own. */
static bool may_allow(const struct trial *trial, int number)
{
    return fates_of(trial, (struct own_call){.number = number}) & FATE_ALLOWED;
}

struct filter_terms filter_judge(const struct sock_fprog *filter)
{
    const size_t bytes = filter->len * sizeof(struct arrival);
    const struct trial trial = {filter, pages_map(bytes)};
    if (!trial.arrivals)
        return (struct filter_terms){EVERY_PURPOSE, true, true, true};
    struct filter_terms terms = {
        .may_fork = may_allow(&trial, SYS_clone),
        .may_exec = may_allow(&trial, SYS_execve) || may_allow(&trial, SYS_execveat),
        .may_discard = may_allow(&trial, SYS_madvise) || may_allow(&trial, SYS_mremap)};
    for (size_t i = 0; i < sizeof own_calls / sizeof *own_calls; i++)
        if (fates_of(&trial, own_calls[i]) &
            (own_calls[i].is_vital ? FATE_PUNISHED | FATE_REFUSED : FATE_PUNISHED))
            terms.forbidden |= own_calls[i].purpose;
    pages_unmap(trial.arrivals, bytes);
    return terms;
}
