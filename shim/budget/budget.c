#include "shim/budget/internal.h"

#include "shim/loader/loader.h"
#include "shim/os/threads/threads.h"

#include <sys/resource.h>

#define READING_LIFE_NS (50 * MILLISECOND_NS)
#define DISTRUST_NS (2 * SECOND_NS)
#define BLAS_BUFFER_BYTES (128 * MIB)

/* One thread at a time takes a reading. Only those that need a new one wait for it. */
static struct lock reading_lock = LOCK_INITIALIZER(LOCK_READING);
/* Held for a little arithmetic, and never for a system call. */
static struct lock lock = LOCK_INITIALIZER(LOCK_BUDGET);

/* Written under both locks, so either is enough to read them. */
static struct reading reading;
static uint64_t automatic_bytes; /* by that reading */

static struct own_counts own = {.other_file_bytes = UNBOUNDED};
static atomic_bool freed_since_reading;
static atomic_bool is_outgrown;
static _Atomic uint64_t leased_bytes;
static _Atomic uint64_t distrust_until_ns;

static struct {
    _Atomic uint64_t margin_bytes;
    _Atomic uint64_t ceiling_bytes;
    _Atomic uint64_t held_bytes;
    _Atomic uint64_t cache_room_bytes;
    _Atomic uint64_t outgrown_bytes; /* the RSS above which our share is worked out again */
    atomic_bool has_pinned_pages;
    atomic_bool is_soft;
} published = {.ceiling_bytes = UNBOUNDED, .outgrown_bytes = UNBOUNDED};

/* How much the heap has grown since the reading, with what is on its way there. */
static uint64_t granted_since(void)
{
    const uint64_t admitted_bytes = own.admitted_bytes;
    return sub_u64(allocation_table_totals().granted_bytes + admitted_bytes,
                   reading.heap.granted_bytes);
}

static struct budget_inputs live_inputs(void)
{
    const struct options *options = settings();
    struct budget_inputs inputs = budget_no_inputs();
    inputs.guard = options->guard;
    inputs.held_bytes = reading.claim.held_bytes;
    inputs.system_available_bytes = reading.shares.system_bytes;
    inputs.cgroup_available_bytes = reading.shares.cgroup_bytes;
    inputs.limit_bytes =
        budget_limit_beside(own_limits().each_bytes, reading.snapshot.rss_shared_memory_bytes);
    inputs.job_available_bytes = reading.shares.job_bytes;
    inputs.promised_bytes = reading.can_swap ? 0 : own_promised_bytes(&own);
    inputs.leased_bytes = leased_bytes;
    return inputs;
}

static uint64_t margin_of(const struct budget *budget)
{
    /* Finding a new arrival takes longer the more there is to search. */
    const uint64_t wanted = max_u64(POOL_MARGIN_BYTES, spilled_total_bytes() / 256);
    /*
     * Where the program can be paused, the brake catches what a smaller margin does not. Where the
     * kernel enforces the limit, it takes back spill pages itself if we are late.
     */
    const uint64_t part = !reading.can_swap ? 2 : capacity_of(budget).is_enforced ? 4 : 3;
    const uint64_t margin = min_u64(wanted, budget->headroom_bytes / part);
    /* The reserve is for other people's growth, which our own options don't have to allow for. */
    const bool ours = budget->source == HEADROOM_LIMIT || budget->source == HEADROOM_JOB_LIMIT;
    return ours && budget->inputs.guard.kind != GUARD_SIZE ? margin
                                                           : max_u64(margin, budget->reserve_bytes);
}

static void publish(const struct budget *budget)
{
    const bool known = budget->headroom_bytes != UNBOUNDED;
    const uint64_t margin = known ? margin_of(budget) : POOL_MARGIN_BYTES;
    const uint64_t outer_bytes = min_u64(reading.shares.system_bytes, reading.shares.cgroup_bytes);
    struct capacity capacity = capacity_of(budget);
    published.margin_bytes = margin;
    published.is_soft = reading.can_swap && !capacity.is_enforced;
    published.held_bytes = reading.claim.held_bytes + reading.claim.swappable_bytes;
    published.ceiling_bytes =
        bound_less(add_u64(reading.claim.held_bytes, budget->headroom_bytes), margin);
    /* A loop maps cached pages faster than any poll, so RSS must have room for all of them. */
    const uint64_t unused_bytes = bound_less(budget->headroom_bytes, reading.claim.swappable_bytes);
    published.cache_room_bytes =
        settings()->page_cache == PAGE_CACHE_AUTO ? min_u64(outer_bytes / 2, unused_bytes) : 0;
    published.has_pinned_pages =
        reading.snapshot.pinned_bytes != 0 && reading.snapshot.pinned_bytes != UNBOUNDED;
    published.outgrown_bytes =
        reading.shares.is_alone || budget->source == HEADROOM_LIMIT
            ? UNBOUNDED
            : add_u64(reading.snapshot.rss_bytes, capacity.bytes / MARGIN_PART);
    is_outgrown = false;
    record_budget(budget);
    capacity.shared_bytes = budget->source == HEADROOM_LIMIT ? 0 : reading.shares.shared_bytes;
    budget_capacity_set(capacity);
    record_gauge(GAUGE_PROMISED_BYTES, own_promised_bytes(&own));
}

/* Unless another thread has just taken one that began after this was called. */
static void take_reading(void)
{
    CHECK(!lock_is_held(LOCK_LEASES));
    const uint64_t asked_ns = clock_now_ns();
    lock_take(&reading_lock);
    if (reading.taken_ns == 0 || reading.started_ns <= asked_ns) {
        struct reading next;
        freed_since_reading = false;
        own_limits_refresh();
        reading_take(&own, &next);
        lock_take(&lock);
        reading = next;
        const struct budget_inputs inputs = live_inputs();
        const struct budget budget = budget_plan(&inputs);
        automatic_bytes = budget.automatic_bytes;
        lock_release(&lock);
        publish(&budget);
    }
    lock_release(&reading_lock);
}

/* A slow reading counts as fresh for longer, so readings take at most a twentieth of the time. */
static bool reading_is_older_than(uint64_t age_ns)
{
    const uint64_t cost_ns = reading.taken_ns - reading.started_ns;
    return reading.taken_ns == 0 ||
           clock_now_ns() - reading.taken_ns > max_u64(age_ns, min_u64(20 * cost_ns, SECOND_NS));
}

static bool outgrows_reading(uint64_t bytes)
{
    return bytes > max_u64(automatic_bytes / 8, 16 * MIB);
}

/*
 * Whether the reading was taken for this much growth already, as it is when a temporary comes and
 * goes. That counts only if no other process could have taken the room meanwhile.
 */
static bool was_claimed(uint64_t growth_bytes)
{
    const struct shares *shares = &reading.shares;
    return growth_bytes <= reading.admitted_bytes &&
           (shares->is_alone || growth_bytes <= shares->heap_bytes / 8);
}

/* True if it took a new reading. */
static bool refresh(uint64_t asked_bytes)
{
    lock_take(&lock);
    const uint64_t growth_bytes = add_u64(granted_since(), asked_bytes);
    const bool is_due = reading_is_older_than(READING_LIFE_NS) || is_outgrown ||
                        reading.can_swap != swap_summary().can_swap ||
                        (outgrows_reading(growth_bytes) && !was_claimed(growth_bytes));
    lock_release(&lock);
    if (is_due)
        take_reading();
    return is_due;
}

/* It posts with no new reading, since a process that allocates no more takes none. */
void budget_post_claim(void)
{
    if (!reading_claim_is_outdated(&own))
        return;
    lock_take(&reading_lock);
    reading_post_claim(&own, &reading);
    lock_release(&reading_lock);
}

/* It reads at the least doubt: a call that leases all there is must know of every neighbour. */
bool budget_read_again(uint64_t wanted_bytes)
{
    lock_take(&lock);
    const bool is_due =
        freed_since_reading || reading_is_older_than(0) || outgrows_reading(wanted_bytes);
    lock_release(&lock);
    if (is_due)
        take_reading();
    return is_due;
}

bool budget_refresh(void)
{
    if (!refresh(0))
        return false;
    lock_take(&lock);
    const bool is_exact = reading.is_exact;
    lock_release(&lock);
    return is_exact;
}

bool budget_note_rss(uint64_t rss_bytes)
{
    return rss_bytes > published.outgrown_bytes && !atomic_exchange(&is_outgrown, true);
}

void budget_renew(void)
{
    take_reading();
}

/* A guess: the private memory that we did not grant is taken to be the BLAS's. */
static uint64_t buffers_mapped(uint64_t data_bytes)
{
    return sub_u64(data_bytes, reading.heap.granted_bytes) / BLAS_BUFFER_BYTES;
}

/* What RLIMIT_DATA leaves, less the buffers that a BLAS may map late, and retry for ever. */
static uint64_t data_room(uint64_t blas_threads, uint64_t credit_bytes)
{
    const struct snapshot *snapshot = &reading.snapshot;
    if (snapshot->data_limit_bytes == UNBOUNDED || snapshot->data_used_bytes == UNBOUNDED)
        return snapshot->data_limit_bytes;
    const uint64_t used_bytes = sub_u64(snapshot->data_used_bytes, credit_bytes);
    const uint64_t kept_bytes =
        placement_data_kept_bytes(sub_u64(blas_threads, buffers_mapped(used_bytes)));
    return sub_u64(snapshot->data_limit_bytes, used_bytes + granted_since() + kept_bytes);
}

static uint64_t blas_threads_under_data_limit(void)
{
    struct rlimit data;
    if (getrlimit(RLIMIT_DATA, &data) != 0 || data.rlim_cur == RLIM_INFINITY)
        return 0;
    return blas_late_buffers();
}

static void lower_to_heap_share(struct budget_inputs *inputs)
{
    uint64_t *least = &inputs->system_available_bytes;
    if (inputs->cgroup_available_bytes < *least)
        least = &inputs->cgroup_available_bytes;
    if (inputs->job_available_bytes < *least)
        least = &inputs->job_available_bytes;
    *least = min_u64(*least, reading.shares.heap_bytes);
}

struct heap_request {
    struct heap_growth growth;
    uint64_t blas_threads;
    bool is_admitted;
    bool is_unclaimed; /* it is large, and the reading did not tell the neighbours of it */
};

static struct swap_demand swap_demand_of(const struct heap_growth *growth)
{
    const uint64_t other_bytes =
        max_u64(allocation_table_totals().granted_bytes, reading.claim.swappable_bytes);
    return (struct swap_demand){.block_bytes = growth->block_bytes,
                                .all_bytes = other_bytes + own.admitted_bytes + growth->bytes,
                                .disk_bytes = growth->disk_bytes,
                                .has_spilled = spilled_total_bytes() > 0,
                                .library_bytes = swap_summary().library_bytes};
}

/* Decides by the present reading, and takes back an earlier yes if the answer is now no. */
static struct admission decide(struct heap_request *request)
{
    lock_take(&lock);
    own.admitted_bytes -= request->is_admitted ? request->growth.bytes : 0;
    struct budget_inputs inputs = live_inputs();
    const struct budget with_swap = budget_plan(&inputs);
    if (reading.can_swap) { /* this is the rule for when nothing can be swapped */
        budget_inputs_hold(&inputs, reading.claim.swappable_bytes);
        inputs.promised_bytes = own_promised_bytes(&own);
    }
    lower_to_heap_share(&inputs);
    struct admission admission = {
        .budget = budget_plan(&inputs),
        .snapshot = reading.snapshot,
        .data_room_bytes = data_room(request->blas_threads, request->growth.data_credit_bytes)};
    admission.placement =
        placement_plan(&admission.budget, admission.data_room_bytes, request->growth.bytes);
    if (reading.can_swap && !admission.placement.fits_heap &&
        request->growth.bytes <= admission.data_room_bytes) {
        const struct swap_demand demand = swap_demand_of(&request->growth);
        admission.placement.fits_heap = placement_fits_with_swap(&with_swap, &demand);
        admission.placement.can_be_swapped = placement_can_be_swapped(&with_swap, &demand);
    }
    request->is_admitted = admission.placement.fits_heap;
    request->is_unclaimed = outgrows_reading(request->growth.bytes) &&
                            !was_claimed(granted_since() + request->growth.bytes);
    own.admitted_bytes += request->is_admitted ? request->growth.bytes : 0;
    lock_release(&lock);
    return admission;
}

struct admission budget_admit(struct heap_growth growth)
{
    const uint64_t bytes = growth.bytes;
    CHECK(lock_none_is_held());
    struct heap_request request = {.growth = growth,
                                   .blas_threads = blas_threads_under_data_limit()};
    refresh(bytes);
    struct admission admission = decide(&request);
    if (!request.is_admitted && budget_read_again(0))
        admission = decide(&request);
    if (request.is_admitted && request.is_unclaimed) {
        /* Claim first and look again, so that two processes can't both take the same room. */
        take_reading();
        admission = decide(&request);
    }
    budget_post_claim();
    return admission;
}

void budget_settle(uint64_t admitted_bytes)
{
    CHECK(admitted_bytes <= own.admitted_bytes);
    own.admitted_bytes -= admitted_bytes;
    budget_post_claim();
}

void budget_heap_freed(void)
{
    freed_since_reading = true;
    budget_post_claim();
}

void budget_spilled(void)
{
    lock_take(&lock);
    const bool has_doubled = spilled_total_bytes() / 2 > reading.claim.spilled_bytes;
    lock_release(&lock);
    if (has_doubled)
        take_reading();
}

uint64_t budget_swappable_bytes(void)
{
    lock_take(&lock);
    const uint64_t bytes = reading.claim.swappable_bytes + swap_summary().swapped_bytes;
    lock_release(&lock);
    return bytes;
}

struct last_room budget_last_room(void)
{
    lock_take(&lock);
    const struct snapshot snapshot = reading.snapshot;
    const uint64_t elastic_bytes = reading.claim.swappable_bytes + reading.claim.workspace_bytes;
    const uint64_t cgroup_bytes = add_u64(reading.shares.cgroup_bytes, snapshot.cgroup_dirty_bytes);
    const uint64_t placed_bytes =
        reading.can_swap ? 0 : reading.heap.granted_bytes - reading.heap.promised_bytes;
    struct last_room room = {.left_bytes = min_u64(cgroup_bytes, reading.shares.system_bytes),
                             .is_cgroup = cgroup_bytes < reading.shares.system_bytes,
                             .can_swap = reading.can_swap};
    lock_release(&lock);
    if (snapshot.rss_anonymous_bytes != UNBOUNDED &&
        snapshot.rss_shared_memory_bytes != UNBOUNDED) {
        const uint64_t private_bytes = sub_u64(snapshot.rss_anonymous_bytes, elastic_bytes);
        room.shared_memory_bytes = snapshot.rss_shared_memory_bytes;
        room.stuck_bytes = private_bytes + room.shared_memory_bytes;
        room.unplaced_bytes = sub_u64(private_bytes, placed_bytes) + room.shared_memory_bytes;
    }
    return room;
}

struct budget_inputs budget_inputs_now(uint64_t operand_bytes, uint64_t buffer_bytes)
{
    lock_take(&lock);
    struct budget_inputs inputs = live_inputs();
    const struct swappable_memory memory = {
        reading.claim.swappable_bytes + swap_summary().swapped_bytes, operand_bytes, buffer_bytes};
    if (reading.can_swap)
        budget_inputs_hold(&inputs, swap_held_in_call_bytes(budget_capacity().bytes, memory));
    lock_release(&lock);
    return inputs;
}

/* The program may have set the limit, or spilled something, since the reading. */
void budget_refresh_addresses(void)
{
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur == RLIM_INFINITY)
        return;
    lock_take(&lock);
    const bool is_due = addresses.rlim_cur != reading.snapshot.address_limit_bytes ||
                        spilled_total_bytes() != reading.claim.spilled_bytes;
    lock_release(&lock);
    if (is_due)
        take_reading();
}

static uint64_t address_room(uint64_t buffer_bytes)
{
    const struct snapshot *snapshot = &reading.snapshot;
    if (snapshot->address_used_bytes == UNBOUNDED)
        return UNBOUNDED;
    const uint64_t own_bytes = reading.claim.workspace_bytes;
    const uint64_t mapped_bytes =
        buffers_mapped(sub_u64(snapshot->data_used_bytes, own_bytes)) * BLAS_BUFFER_BYTES;
    return bound_less(snapshot->address_limit_bytes,
                      sub_u64(snapshot->address_used_bytes, own_bytes) + granted_since() +
                          sub_u64(buffer_bytes, mapped_bytes));
}

uint64_t budget_address_room(uint64_t buffer_bytes)
{
    lock_take(&lock);
    const uint64_t bytes = address_room(buffer_bytes);
    lock_release(&lock);
    return bytes;
}

void budget_set_leased(uint64_t all_bytes, uint64_t long_lived_bytes)
{
    leased_bytes = all_bytes;
    own.long_leased_bytes = long_lived_bytes;
}

void budget_workspace_changed(int64_t bytes)
{
    const uint64_t before_bytes = atomic_fetch_add(&own.workspace_bytes, (uint64_t)bytes);
    CHECK((int64_t)before_bytes + bytes >= 0);
    record_gauge(GAUGE_WORKSPACE_BYTES, before_bytes + (uint64_t)bytes);
}

struct window budget_window(void)
{
    const uint64_t ceiling_bytes = bound_less(published.ceiling_bytes, leased_bytes);
    const uint64_t distrust_ns = distrust_until_ns;
    return (struct window){
        .margin_bytes = published.margin_bytes,
        .ceiling_bytes = ceiling_bytes,
        .spill_bytes = bound_less(ceiling_bytes, published.held_bytes),
        .workspace_bytes = own.workspace_bytes,
        .is_soft = published.is_soft,
        .keeps_page_cache = spilled_total_bytes() < published.cache_room_bytes &&
                            (distrust_ns == 0 || clock_now_ns() > distrust_ns),
    };
}

uint64_t budget_leased_bytes(void)
{
    return leased_bytes;
}

bool budget_saw_pinned_pages(void)
{
    return published.has_pinned_pages;
}

void budget_set_other_file_bytes(uint64_t bytes)
{
    own.other_file_bytes = bytes;
}

uint64_t budget_other_file_bytes(void)
{
    return own.other_file_bytes;
}

void budget_distrust_page_cache(void)
{
    distrust_until_ns = clock_now_ns() + DISTRUST_NS;
}

void budget_before_fork(void)
{
    lock_take(&lock);
}

void budget_stop_readings(void)
{
    lock_take(&reading_lock);
}

void budget_after_fork(bool in_child)
{
    if (in_child) {
        reading.taken_ns = 0;
        own.admitted_bytes = own.long_leased_bytes = own.workspace_bytes = leased_bytes = 0;
        own.other_file_bytes = UNBOUNDED;
    }
    lock_release(&lock);
    lock_release(&reading_lock);
}
