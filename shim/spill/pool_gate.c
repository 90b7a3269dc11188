#include "shim/spill/spill.h"

#include "shim/os/threads/threads.h"

/* A visitor may be waiting for the disk, or for a lock that the closing thread has. */
#define BRIEF_VISIT_NS (2 * SECOND_NS)
#define CALL_VISIT_NS (20 * SECOND_NS)

static struct {
    futex is_closed;
    atomic_uint visits;
    atomic_uint calls; /* of those */
} gate;

static _Thread_local struct {
    unsigned visits;
    unsigned calls;
    bool has_closed;
} own;

void pool_gate_enter(enum pool_visit visit)
{
    if (visit == VISIT_BRIEF)
        signal_hold_begin();
    const bool may_pass = pool_gate_is_ours();
    for (gate.visits++; gate.is_closed && !may_pass; gate.visits++) {
        gate.visits--;
        futex_wait(&gate.is_closed, true, CALL_VISIT_NS);
    }
    own.visits++;
    if (visit == VISIT_FOR_CALL) {
        own.calls++;
        gate.calls++;
    }
}

void pool_gate_exit(enum pool_visit visit)
{
    if (visit == VISIT_FOR_CALL) {
        own.calls--;
        gate.calls--;
    }
    CHECK(own.visits > 0);
    own.visits--;
    gate.visits--;
    if (visit == VISIT_BRIEF)
        signal_hold_end();
}

bool pool_gate_close(enum pool_visit longest_awaited)
{
    const bool awaits_calls = longest_awaited == VISIT_FOR_CALL;
    const uint64_t end_ns = clock_now_ns() + (awaits_calls ? CALL_VISIT_NS : BRIEF_VISIT_NS);
    if (atomic_exchange(&gate.is_closed, true))
        return false;
    own.has_closed = true;
    while (gate.visits > 0) {
        if ((gate.calls > 0 && !awaits_calls) || own.visits > 0 || clock_now_ns() > end_ns) {
            pool_gate_open();
            return false;
        }
        clock_sleep_ns(MILLISECOND_NS / 10);
    }
    return true;
}

void pool_gate_open(void)
{
    gate.is_closed = false;
    own.has_closed = false;
    futex_wake(&gate.is_closed);
}

bool pool_gate_is_ours(void)
{
    return own.visits > 0 || own.has_closed;
}

void pool_gate_after_fork_in_child(void)
{
    gate.visits = own.visits;
    gate.calls = own.calls;
    gate.is_closed = false;
}
