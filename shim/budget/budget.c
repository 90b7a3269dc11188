#include "shim/budget/budget.h"

#include "config/settings.h"
#include "planner/check.h"
#include "shim/budget/allocation_table.h"
#include "shim/budget/limit_sharing.h"
#include "shim/loader/blas_probe.h"
#include "shim/loader/loader.h"
#include "shim/os/clock.h"
#include "shim/os/lock.h"
#include "shim/record/record.h"

#include <pthread.h>
#include <sys/resource.h>

#define READING_LIFE_NS (50 * MILLISECOND_NS)
#define DISTRUST_NS (2 * SECOND_NS)
/* Neighbours are told of a change in our promises once it comes to this. */
#define CLAIM_STEP_BYTES (8 * MIB)
/* What the program can touch between two rounds of the governor. */
#define MARGIN_BYTES (32 * MIB)
#define BLAS_BUFFER_BYTES (128 * MIB)
/* A survey covers some 2,000 bytes in a nanosecond, so at this pace it takes 3% of the time. */
#define SURVEYED_BYTES_PER_NS 64
/* Between surveys, at most this part of the promised bytes is counted in RSS as well. */
#define SURVEY_ERROR_PART 64

static struct lock lock = LOCK_INITIALIZER(LOCK_BUDGET);

static struct {
    struct snapshot snapshot;
    struct claim claim; /* as neighbours last heard it */
    struct shares shares;
    struct heap_totals heap;
    uint64_t held_bytes;
    uint64_t taken_ns; /* 0 if there is none */
    uint64_t cost_ns;
    uint64_t automatic_bytes;
    uint64_t claimed_bytes; /* what was on its way to the heap while it was taken */
    bool is_exact;          /* it came with a survey */
    bool freed_since;
} reading;

/* The last time that the kernel was asked which of the heap's pages are resident. */
static struct {
    uint64_t taken_ns;
    uint64_t untracked_bytes; /* anonymous memory in RSS that was not in the table's blocks */
} survey;

static uint64_t admitted_bytes; /* on their way into the table */
static uint64_t long_leased_bytes;
static _Atomic uint64_t leased_bytes;
static _Atomic uint64_t workspace_bytes;
static _Atomic uint64_t other_file_bytes = UNBOUNDED;
static _Atomic uint64_t distrust_until_ns;

static struct {
    _Atomic uint64_t margin_bytes;
    _Atomic uint64_t ceiling_bytes;
    _Atomic uint64_t held_bytes;
    _Atomic uint64_t cache_room_bytes;
    atomic_bool has_pinned_pages;
} published = {.ceiling_bytes = UNBOUNDED};

void budget_lock(void)
{
    lock_take(&lock);
}

void budget_unlock(void)
{
    lock_release(&lock);
}

void budget_wait(pthread_cond_t *bell, uint64_t most_ns)
{
    const struct timespec until = clock_timespec(clock_now_ns() + most_ns);
    pthread_cond_clockwait(bell, &lock.mutex, CLOCK_MONOTONIC, &until);
}

static uint64_t promised_now(void)
{
    return allocation_table_totals().promised_bytes + admitted_bytes;
}

/* How much the heap has grown since the reading, with what is on its way there. */
static uint64_t granted_since(void)
{
    return sub_u64(allocation_table_totals().granted_bytes + admitted_bytes,
                   reading.heap.granted_bytes);
}

/* To neighbours, workspace that is leased but not yet mapped is one more promise. */
static uint64_t promised_in_claim(void)
{
    return promised_now() + sub_u64(long_leased_bytes, reading.claim.workspace_bytes);
}

static struct budget_inputs live_inputs(void)
{
    const struct options *options = settings();
    struct budget_inputs inputs = budget_no_inputs();
    inputs.guard = options->guard;
    inputs.held_bytes = reading.held_bytes;
    inputs.system_available_bytes = reading.shares.system_bytes;
    inputs.cgroup_available_bytes = reading.shares.cgroup_bytes;
    inputs.limit_bytes = options->limit_bytes;
    inputs.job_available_bytes = reading.shares.job_bytes;
    inputs.promised_bytes = promised_now();
    inputs.leased_bytes = leased_bytes;
    return inputs;
}

static uint64_t margin_of(const struct budget *budget)
{
    /* Finding a new arrival takes longer the more there is to search. */
    const uint64_t wanted = max_u64(MARGIN_BYTES, spilled_total_bytes() / 256);
    const uint64_t margin = min_u64(wanted, budget->headroom_bytes / 2);
    /* The reserve is for other people's growth, which our own options don't have to allow for. */
    const bool ours = budget->source == HEADROOM_LIMIT || budget->source == HEADROOM_JOB_LIMIT;
    return ours && budget->inputs.guard.kind != GUARD_SIZE ? margin
                                                           : max_u64(margin, budget->reserve_bytes);
}

static void publish(const struct budget *budget)
{
    const bool known = budget->headroom_bytes != UNBOUNDED;
    const uint64_t margin = known ? margin_of(budget) : MARGIN_BYTES;
    const uint64_t outer_bytes = min_u64(reading.shares.system_bytes, reading.shares.cgroup_bytes);
    published.margin_bytes = margin;
    published.held_bytes = reading.held_bytes;
    published.ceiling_bytes =
        bound_less(add_u64(reading.held_bytes, budget->headroom_bytes), margin);
    published.cache_room_bytes = settings()->page_cache == PAGE_CACHE_AUTO ? outer_bytes / 2 : 0;
    published.has_pinned_pages =
        reading.snapshot.pinned_bytes != 0 && reading.snapshot.pinned_bytes != UNBOUNDED;
    record_budget(budget);
    record_gauge(GAUGE_PROMISED_BYTES, budget->inputs.promised_bytes);
}

static uint64_t untracked_bytes(void)
{
    const uint64_t anonymous_bytes = reading.snapshot.rss_anonymous_bytes;
    return bound_less(anonymous_bytes,
                      reading.heap.granted_bytes - reading.heap.promised_bytes + workspace_bytes);
}

/*
 * A survey takes time for every page that is still promised, so it waits until it is cheap against
 * the time since the last, or until the program may have touched a part of them that matters.
 */
static void read_memory(void)
{
    reading.heap = allocation_table_totals();
    const uint64_t promised_bytes = reading.heap.promised_bytes;
    reading.is_exact = clock_now_ns() - survey.taken_ns >= promised_bytes / SURVEYED_BYTES_PER_NS;
    if (!reading.is_exact) {
        snapshot_take(&reading.snapshot);
        if (sub_u64(untracked_bytes(), survey.untracked_bytes) <=
            promised_bytes / SURVEY_ERROR_PART)
            return;
    }
    /* In this order, a page that is touched meanwhile counts twice rather than never. */
    reading.heap = allocation_table_survey();
    snapshot_take(&reading.snapshot);
    reading.is_exact = true;
    survey.taken_ns = clock_now_ns();
    survey.untracked_bytes = untracked_bytes();
}

static void take_reading(void)
{
    CHECK(lock_is_held(LOCK_BUDGET));
    const uint64_t start_ns = clock_now_ns();
    const uint64_t workspace_before = workspace_bytes;
    read_memory();
    const struct snapshot *snapshot = &reading.snapshot;
    const uint64_t rss_bytes = snapshot->rss_bytes == UNBOUNDED ? 0 : snapshot->rss_bytes;
    struct claim claim = {
        .workspace_bytes = min_u64(workspace_before, workspace_bytes),
        .spill_bytes = sub_u64(sub_u64(rss_bytes, snapshot->rss_anonymous_bytes), other_file_bytes),
        .spilled_bytes = spilled_total_bytes(),
    };
    claim.held_bytes = sub_u64(rss_bytes, claim.spill_bytes + claim.workspace_bytes);
    if (snapshot->rss_bytes == UNBOUNDED) /* all that we know of is what we granted */
        claim.held_bytes = reading.heap.granted_bytes - reading.heap.promised_bytes;
    reading.held_bytes = claim.held_bytes;
    reading.claim = claim;
    reading.claimed_bytes = admitted_bytes;
    reading.claim.promised_bytes = promised_in_claim();
    reading.shares = limit_sharing_shares(snapshot, &reading.claim);
    reading.freed_since = false;
    reading.taken_ns = clock_now_ns();
    reading.cost_ns = reading.taken_ns - start_ns;

    const struct budget_inputs inputs = live_inputs();
    const struct budget budget = budget_plan(&inputs);
    reading.automatic_bytes = budget.automatic_bytes;
    publish(&budget);
}

/* However slow readings are, they take at most a twentieth of the time. */
static bool reading_is_older_than(uint64_t age_ns)
{
    return reading.taken_ns == 0 || clock_now_ns() - reading.taken_ns >
                                        max_u64(age_ns, min_u64(20 * reading.cost_ns, SECOND_NS));
}

static bool outgrows_reading(uint64_t bytes)
{
    return bytes > max_u64(reading.automatic_bytes / 8, 16 * MIB);
}

/*
 * Whether the reading was taken for this much growth already, as it is when a temporary comes and
 * goes. That counts only if no other process could have taken the room meanwhile.
 */
static bool was_claimed(uint64_t growth_bytes)
{
    const struct shares *shares = &reading.shares;
    return growth_bytes <= reading.claimed_bytes &&
           (shares->is_alone || growth_bytes <= shares->heap_bytes / 8);
}

static void refresh(uint64_t asked_bytes)
{
    const uint64_t growth_bytes = add_u64(granted_since(), asked_bytes);
    if (reading_is_older_than(READING_LIFE_NS) ||
        (outgrows_reading(growth_bytes) && !was_claimed(growth_bytes)))
        take_reading();
}

/* A process that allocates no more takes no more readings, and its last word would stand. */
static void post_claim(void)
{
    const uint64_t now_bytes = promised_in_claim();
    const uint64_t told_bytes = reading.claim.promised_bytes;
    if (max_u64(now_bytes, told_bytes) - min_u64(now_bytes, told_bytes) >= CLAIM_STEP_BYTES) {
        reading.claim.promised_bytes = now_bytes;
        limit_sharing_post(&reading.snapshot, &reading.claim);
    }
}

/* Before saying no, make sure that the answer is not an old one. */
static bool read_again(void)
{
    if (!reading.freed_since && !reading_is_older_than(0))
        return false;
    take_reading();
    return true;
}

bool budget_refresh(void)
{
    budget_lock();
    const uint64_t last_ns = reading.taken_ns;
    refresh(0);
    const bool is_exact = reading.taken_ns != last_ns && reading.is_exact;
    budget_unlock();
    return is_exact;
}

/* A guess: the private memory that we did not grant is taken to be the BLAS's. */
static uint64_t buffers_mapped(uint64_t data_bytes)
{
    return sub_u64(data_bytes, reading.heap.granted_bytes) / BLAS_BUFFER_BYTES;
}

/* OpenBLAS maps its buffers when it first needs them, and retries for ever if it can't. */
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
    return loader_has_object("openblas") ? blas_expected_threads() : 0;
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

static void decide(struct admission *admission, uint64_t bytes, uint64_t blas_threads,
                   uint64_t data_credit_bytes)
{
    struct budget_inputs inputs = live_inputs();
    lower_to_heap_share(&inputs);
    admission->budget = budget_plan(&inputs);
    admission->snapshot = reading.snapshot;
    admission->data_room_bytes = data_room(blas_threads, data_credit_bytes);
    admission->placement = placement_plan(&admission->budget, admission->data_room_bytes, bytes);
}

struct admission budget_admit(uint64_t bytes, uint64_t data_credit_bytes)
{
    CHECK(lock_none_is_held());
    const uint64_t blas_threads = blas_threads_under_data_limit();
    struct admission admission;
    budget_lock();
    refresh(bytes);
    decide(&admission, bytes, blas_threads, data_credit_bytes);
    if (!admission.placement.fits_heap && read_again())
        decide(&admission, bytes, blas_threads, data_credit_bytes);
    if (admission.placement.fits_heap && outgrows_reading(bytes) &&
        !was_claimed(granted_since() + bytes)) {
        /* Claim first and look again, so that two processes can't both take the same room. */
        admitted_bytes += bytes;
        take_reading();
        admitted_bytes -= bytes;
        decide(&admission, bytes, blas_threads, data_credit_bytes);
    }
    if (admission.placement.fits_heap)
        admitted_bytes += bytes;
    post_claim();
    budget_unlock();
    return admission;
}

void budget_settle(uint64_t admitted)
{
    budget_lock();
    CHECK(admitted <= admitted_bytes);
    admitted_bytes = sub_u64(admitted_bytes, admitted);
    post_claim();
    budget_unlock();
}

void budget_heap_freed(void)
{
    budget_lock();
    reading.freed_since = true;
    post_claim();
    budget_unlock();
}

void budget_spilled(void)
{
    budget_lock();
    if (spilled_total_bytes() / 2 > reading.claim.spilled_bytes)
        take_reading();
    budget_unlock();
}

struct budget_inputs budget_inputs_now(void)
{
    CHECK(lock_is_held(LOCK_BUDGET));
    refresh(0);
    return live_inputs();
}

bool budget_read_again(uint64_t wanted_bytes)
{
    /* A large call is about to lease all that there is, so it must know of every neighbour. */
    if (!outgrows_reading(wanted_bytes))
        return read_again();
    take_reading();
    return true;
}

uint64_t budget_address_room(uint64_t buffer_bytes)
{
    const struct snapshot *snapshot = &reading.snapshot;
    struct rlimit addresses;
    /* The program may have set the limit, or spilled something, since the reading. */
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur != RLIM_INFINITY &&
        (addresses.rlim_cur != snapshot->address_limit_bytes ||
         spilled_total_bytes() != reading.claim.spilled_bytes))
        take_reading();
    if (snapshot->address_used_bytes == UNBOUNDED)
        return UNBOUNDED;
    const uint64_t own_bytes = reading.claim.workspace_bytes;
    const uint64_t mapped_bytes =
        buffers_mapped(sub_u64(snapshot->data_used_bytes, own_bytes)) * BLAS_BUFFER_BYTES;
    return bound_less(snapshot->address_limit_bytes,
                      sub_u64(snapshot->address_used_bytes, own_bytes) + granted_since() +
                          sub_u64(buffer_bytes, mapped_bytes));
}

void budget_set_leased(uint64_t all_bytes, uint64_t long_lived_bytes)
{
    const bool changes_claim = long_lived_bytes != long_leased_bytes;
    leased_bytes = all_bytes;
    long_leased_bytes = long_lived_bytes;
    if (changes_claim)
        post_claim();
}

void budget_workspace_changed(int64_t bytes)
{
    const uint64_t before_bytes = atomic_fetch_add(&workspace_bytes, (uint64_t)bytes);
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
        .workspace_bytes = workspace_bytes,
        .keeps_page_cache = spilled_total_bytes() < published.cache_room_bytes &&
                            (distrust_ns == 0 || clock_now_ns() > distrust_ns),
    };
}

bool budget_saw_pinned_pages(void)
{
    return published.has_pinned_pages;
}

void budget_set_other_file_bytes(uint64_t bytes)
{
    other_file_bytes = bytes;
}

uint64_t budget_other_file_bytes(void)
{
    return other_file_bytes;
}

void budget_distrust_page_cache(void)
{
    distrust_until_ns = clock_now_ns() + DISTRUST_NS;
}

void budget_after_fork_in_child(void)
{
    reading.taken_ns = 0;
    admitted_bytes = long_leased_bytes = 0;
    leased_bytes = workspace_bytes = 0;
    other_file_bytes = UNBOUNDED;
}
