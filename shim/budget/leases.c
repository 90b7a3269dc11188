#include "shim/budget/internal.h"

#include "shim/os/threads/threads.h"

#include <sched.h>

/* With less than this each, calls that ran at once would be slower than calls that took turns. */
#define LEAST_SHARE_BYTES (10 * MIB)

static struct lock lock = LOCK_INITIALIZER(LOCK_LEASES);
static cpu_set_t processors;
static uint64_t leased_bytes;
static uint64_t long_leased_bytes;
static uint64_t hosts_leased_bytes;
static _Atomic uint64_t blas_bytes;
static _Atomic uint64_t heap_bytes; /* of the latest block; each plans for its own call's alone */
static uint64_t long_leases;
static uint64_t waiting_calls;

void leases_decide(lease_decision *decision, void *context)
{
    lock_take(&lock);
    decision(context);
    lock_release(&lock);
    budget_post_claim();
}

void leases_wait(void (*wait)(void *context), void *context)
{
    lock_release(&lock);
    wait(context);
    budget_refresh();
    lock_take(&lock);
}

/* Gathers the processors of all threads that call, since OpenMP may bind each to just one. */
static uint64_t count_processors(void)
{
    static _Thread_local bool was_asked;
    cpu_set_t own;
    if (!was_asked && sched_getaffinity(0, sizeof own, &own) == 0)
        CPU_OR(&processors, &processors, &own);
    was_asked = true;
    return (uint64_t)CPU_COUNT(&processors);
}

/*
 * The part of RSS that the call's next block is charged for anyway. What RSS has gained since the
 * first block is taken to be the buffers of the BLAS's threads, up to what was set aside for them.
 */
static uint64_t charged_already(const struct lease *lease, uint64_t held_bytes)
{
    const uint64_t packed_bytes = min_u64(lease->resident_bytes, held_bytes);
    const uint64_t gained_bytes =
        lease->first_held_bytes ? sub_u64(held_bytes - packed_bytes, lease->first_held_bytes) : 0;
    return packed_bytes + min_u64(gained_bytes, lease->fixed_bytes);
}

/* The inputs for a call, as if no other had a lease. */
static struct budget_inputs inputs_for_call(const struct lease *lease)
{
    struct budget_inputs inputs = budget_inputs_now(
        lease->heap_bytes,
        lease->resident_bytes + (lease->first_held_bytes ? lease->fixed_bytes : 0));
    const uint64_t resident_bytes = charged_already(lease, inputs.held_bytes);
    inputs.held_bytes -= resident_bytes;
    inputs.system_available_bytes = add_u64(inputs.system_available_bytes, resident_bytes);
    inputs.cgroup_available_bytes = add_u64(inputs.cgroup_available_bytes, resident_bytes);
    inputs.job_available_bytes = add_u64(inputs.job_available_bytes, resident_bytes);
    inputs.workspace_cap_bytes = settings()->workspace_cap_bytes;
    inputs.leased_bytes = 0;
    return inputs;
}

/* At most one for each processor, since more only shrink the tiles. Two hide each other's waits. */
static uint64_t most_calls_in(uint64_t bytes)
{
    return max_u64(1, min_u64(sub_u64(bytes, LEAST_WINDOW_BYTES) / LEAST_SHARE_BYTES,
                              max_u64(2, count_processors())));
}

bool lease_is_alone(const struct lease *lease)
{
    return leased_bytes - hosts_leased_bytes == lease->bytes;
}

struct call_room lease_room(const struct lease *lease)
{
    const struct budget_inputs inputs = inputs_for_call(lease);
    const struct budget budget = budget_plan(&inputs);
    const uint64_t all_bytes = budget.automatic_bytes;
    const uint64_t most_calls = most_calls_in(all_bytes);
    return (struct call_room){
        .all_bytes = all_bytes,
        .share_bytes = most_calls > 1 ? (all_bytes - LEAST_WINDOW_BYTES) / most_calls : all_bytes,
        .unleased_bytes = sub_u64(add_u64(all_bytes, budget.reserve_bytes),
                                  leased_bytes - lease->bytes + LEAST_WINDOW_BYTES),
        .is_beside_blocks = long_leases > lease->long_lived,
        .has_free_share = long_leases - lease->long_lived < most_calls};
}

void leases_set_waiting_calls(uint64_t count)
{
    waiting_calls = count;
    if (count > 1)
        count_processors();
}

/*
 * Blocked calls that run at once come to equal parts, as each starts its next block. Between them
 * they leave the window that the governor never evicts, since threads fill it as they come and go.
 */
static uint64_t kept_for_others(const struct lease *lease)
{
    const uint64_t others_bytes = leased_bytes - lease->bytes;
    const uint64_t waiting = lease->long_lived ? waiting_calls : 0;
    uint64_t others = long_leases - lease->long_lived;
    if (others_bytes == 0 && others + waiting == 0)
        return 0;
    const uint64_t all_bytes = lease_room(lease).all_bytes;
    const uint64_t window_bytes = spilled_total_bytes() > 0 ? LEAST_WINDOW_BYTES : 0;
    others += min_u64(waiting, sub_u64(most_calls_in(all_bytes), others + 1));
    const uint64_t shared_bytes = all_bytes == UNBOUNDED ? 0 : sub_u64(all_bytes, window_bytes);
    return window_bytes + max_u64(others_bytes, shared_bytes / max_u64(others + 1, 1) * others);
}

/* A quarter of what is left stays for the program's other threads, and for our own stacks. */
static uint64_t address_room(const struct lease *lease)
{
    const uint64_t bytes = lease->long_lived ? budget_address_room(lease->buffer_bytes) : UNBOUNDED;
    return bytes == UNBOUNDED ? UNBOUNDED : sub_u64(bytes / 4 * 3, leased_bytes - lease->bytes);
}

struct budget lease_budget(const struct lease *lease, uint64_t profile_workspace_bytes)
{
    CHECK(lock_is_held(LOCK_LEASES));
    const uint64_t address_room_bytes = address_room(lease);
    struct budget_inputs inputs = inputs_for_call(lease);
    inputs.profile_workspace_bytes = profile_workspace_bytes;
    inputs.leased_bytes = kept_for_others(lease);
    inputs.address_room_bytes = address_room_bytes;
    return budget_plan(&inputs);
}

static struct budget plan_for_call(const struct lease *lease, uint64_t profile_workspace_bytes)
{
    lock_take(&lock);
    const struct budget budget = lease_budget(lease, profile_workspace_bytes);
    lock_release(&lock);
    return budget;
}

struct budget budget_for_call(const struct lease *lease, uint64_t wanted_bytes,
                              uint64_t profile_workspace_bytes)
{
    budget_refresh();
    if (lease->long_lived)
        budget_refresh_addresses();
    const struct budget budget = plan_for_call(lease, profile_workspace_bytes);
    if (budget.automatic_bytes >= wanted_bytes || !budget_read_again(wanted_bytes))
        return budget;
    return plan_for_call(lease, profile_workspace_bytes);
}

void lease_set(struct lease *lease, uint64_t bytes, bool long_lived)
{
    CHECK(lock_is_held(LOCK_LEASES));
    CHECK(lease->bytes <= leased_bytes && lease->long_lived <= long_leases);
    leased_bytes = leased_bytes - lease->bytes + bytes;
    long_leases = long_leases - lease->long_lived + long_lived;
    long_leased_bytes =
        long_leased_bytes - (lease->long_lived ? lease->bytes : 0) + (long_lived ? bytes : 0);
    hosts_leased_bytes += lease->hosts_calls ? bytes - lease->bytes : 0;
    lease->bytes = bytes;
    lease_set_blas_part(lease, long_lived ? lease->blas_bytes : 0);
    lease->long_lived = long_lived;
    budget_set_leased(leased_bytes, long_leased_bytes);
}

void lease_set_blas_part(struct lease *lease, uint64_t bytes)
{
    bytes = min_u64(bytes, lease->bytes);
    blas_bytes += bytes - lease->blas_bytes;
    lease->blas_bytes = bytes;
    if (bytes > 0)
        heap_bytes = lease->heap_bytes;
}

void lease_renew_in_child(struct lease *lease)
{
    const struct lease before = *lease;
    lease->bytes = lease->blas_bytes = 0;
    lease->long_lived = false;
    lease_set(lease, before.bytes, before.long_lived);
    lease_set_blas_part(lease, before.blas_bytes);
}

uint64_t leased_swappable_bytes(void)
{
    const uint64_t bytes = blas_bytes;
    return bytes > 0 ? bytes + heap_bytes : 0;
}

void leases_before_fork(void)
{
    lock_take(&lock);
}

void leases_after_fork(bool in_child)
{
    if (in_child) {
        leased_bytes = long_leased_bytes = hosts_leased_bytes = long_leases = waiting_calls = 0;
        blas_bytes = 0;
    }
    lock_release(&lock);
}
