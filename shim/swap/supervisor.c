#include "shim/swap/internal.h"

#include "shim/budget/budget.h"
#include "shim/os/threads/threads.h"
#include "shim/pause/pause.h"
#include "shim/swap/obstacles/obstacles.h"

#include <sys/resource.h>

#define ROUND_NS (50 * MILLISECOND_NS)
#define LIFE_CHECK_NS (250 * MILLISECOND_NS)
#define ENGAGING_NS (2 * SECOND_NS)
/* A process that never has this much resident is left alone, and takes no readings. */
#define LEAST_WATCHED_BYTES (12 * MIB)
#define LEAST_WATCHED_HEAP_BYTES (256 * MIB)

/*
 *   UNSTARTED --a limit, or a large heap--> WAITING --half the limit, or a request--> ENGAGED
 *       ^                                      ^                                        |
 *       +--in a forked child, from any stage   +---------the thread steps aside---------+
 *
 * Only while ENGAGED is there a helper. It swaps until `swap_state.obstacle` is a lasting one.
 */
enum stage { STAGE_UNSTARTED, STAGE_WAITING, STAGE_ENGAGED };

static void run_supervisor(void);

struct swap_state swap_state;

static struct {
    struct service service;
    futex stage;
    atomic_bool is_wanted; /* an allocation waits for the helper */
    _Atomic uint64_t waits_until_ns;
    atomic_bool must_end;
    atomic_bool keeps_helper;
    futex rounds;
    bool could_swap;
    struct supervisor_hooks hooks;
    bool resumes;                 /* in a forked child */
    _Atomic uint64_t limit_bytes; /* the least that there has been, as known without a reading */
    /* Starting a thread allocates, and a program's own malloc may not expect a second caller. */
    atomic_bool may_start_late;
    pid_t process;
} supervisor = {.service = {.name = "spillway-watch", .run = run_supervisor},
                .limit_bytes = UNBOUNDED};

static bool is_allowed(void)
{
    return settings()->pause != PAUSE_OFF && settings()->guard.kind != GUARD_OFF;
}

static void report(enum pause_obstacle obstacle)
{
    record_swap(&(struct swap_totals){.swapped_bytes = swap_state.swapped_bytes,
                                      .written_bytes = swap_state.written_bytes,
                                      .evicted_bytes = swap_state.evicted_bytes,
                                      .pauses = swap_state.pauses,
                                      .paused_ns = swap_state.paused_ns,
                                      .braked_ns = swap_state.braked_ns,
                                      .waited_ns = swap_state.waited_ns});
    if (!swap_state.was_needed)
        return;
    record_pause_obstacle(obstacle);
    if (obstacle == OBSTACLE_DISK || (obstacle != OBSTACLE_NONE && settings()->verbose))
        MESSAGE_ONCE("memory can't be swapped. %s", pause_obstacle_text(obstacle));
}

/* The peak needs no file to be opened. After an exec() it may be the last program's. */
static uint64_t peak_rss_bytes(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (uint64_t)usage.ru_maxrss * KIB;
}

static uint64_t rss_bytes(void)
{
    struct snapshot snapshot;
    snapshot_take(&snapshot);
    return snapshot.rss_bytes == UNBOUNDED ? 0 : snapshot.rss_bytes;
}

struct waiting {
    uint64_t started_ns;
    uint64_t first_peak_bytes;
};

/* How long the helper can still be done without, or 0. */
static uint64_t time_without_helper_ns(const struct waiting *waiting)
{
    const uint64_t peak_bytes = peak_rss_bytes();
    uint64_t capacity_bytes = min_u64(supervisor.limit_bytes, GIB);
    if (supervisor.is_wanted)
        return 0;
    /* Most processes are small, or call exec() soon after fork(). */
    const bool is_young = clock_now_ns() < waiting->started_ns + ROUND_NS &&
                          peak_bytes < waiting->first_peak_bytes + LEAST_WATCHED_BYTES / 2;
    if (peak_bytes < LEAST_WATCHED_BYTES || is_young)
        return max_u64(swap_poll_ns(sub_u64(capacity_bytes, peak_bytes), 0), MILLISECOND_NS);
    budget_refresh();
    capacity_bytes = swap_resident_bytes(budget_capacity());
    if (peak_bytes > capacity_bytes / 2 && rss_bytes() > capacity_bytes / 2)
        return 0;
    return peak_bytes > capacity_bytes / 2
               ? max_u64(swap_poll_ns(capacity_bytes / 2, 0), 5 * MILLISECOND_NS)
               : swap_poll_ns(capacity_bytes - peak_bytes, 0);
}

/* What was swapped may have to come back, even after an obstacle. */
static bool must_keep_helper(void)
{
    return supervisor.keeps_helper || anything_may_be_swapped();
}

/* Returns how long the next round can wait. */
static uint64_t run_round(void)
{
    budget_refresh();
    swap_disks_refresh();
    const enum pause_obstacle obstacle = helper_ensure(must_keep_helper());
    if (is_lasting(obstacle) && supervisor.could_swap)
        supervisor.hooks.on_end_of_swap();
    supervisor.could_swap = !is_lasting(obstacle);
    if (supervisor.could_swap && supervisor.hooks.in_each_round)
        supervisor.hooks.in_each_round();
    if (is_lasting(obstacle)) {
        helper_end_swap(obstacle, must_keep_helper());
        swap_summary_set(&(struct swap_summary){0});
        if (!swap_state.was_needed && rss_bytes() > swap_resident_bytes(budget_capacity()))
            swap_state.was_needed = true;
    }
    turn_taking_attend(obstacle == OBSTACLE_NONE);
    uint32_t waiting = STAGE_WAITING;
    if (atomic_compare_exchange_strong(&supervisor.stage, &waiting, STAGE_ENGAGED))
        futex_set(&supervisor.stage, STAGE_ENGAGED);
    futex_set(&supervisor.rounds, supervisor.rounds + 1);
    report(obstacle);
    shared_memory_name_if_due();
    record_watch_for_thrashing();
    const bool nears_kill = kill_warning_look(obstacle);
    return is_lasting(obstacle) && !nears_kill ? LIFE_CHECK_NS : ROUND_NS;
}

/* The helper dies with this thread, so it is ended in good order first. */
static void run_supervisor(void)
{
    const struct waiting waiting = {clock_now_ns(), peak_rss_bytes()};
    for (uint64_t check_ns = waiting.started_ns + LIFE_CHECK_NS;
         !supervisor.must_end && !service_must_end();) {
        uint64_t wait_ns = supervisor.stage == STAGE_WAITING ? time_without_helper_ns(&waiting) : 0;
        if (wait_ns == 0)
            wait_ns = run_round();
        if (clock_now_ns() > check_ns) {
            if (thread_only_ours_remain())
                break;
            check_ns = clock_now_ns() + LIFE_CHECK_NS;
        }
        service_sleep(&supervisor.service, wait_ns);
    }
    turn_taking_attend(false);
    helper_dismiss();
    swap_summary_set(&(struct swap_summary){0});
    if (supervisor.stage == STAGE_ENGAGED)
        report(swap_state.obstacle);
    /* If it comes back, it goes on where it was. */
    supervisor.is_wanted = supervisor.is_wanted || supervisor.stage == STAGE_ENGAGED;
    supervisor.waits_until_ns = 0;
    futex_set(&supervisor.stage, STAGE_WAITING);
}

/* False if the thread is not running. */
static bool start_thread(void)
{
    if (!is_allowed())
        return false;
    uint32_t unstarted = STAGE_UNSTARTED;
    if (atomic_compare_exchange_strong(&supervisor.stage, &unstarted, STAGE_WAITING)) {
        supervisor.process = (pid_t)RAW(SYS_getpid);
        supervisor.must_end = false;
    }
    return service_start(&supervisor.service);
}

void supervisor_start(bool is_malloc_ours)
{
    supervisor.may_start_late = is_malloc_ours;
    if (!is_allowed())
        return;
    supervisor.limit_bytes = min_u64(min_u64(settings()->limit_bytes, settings()->job_limit_bytes),
                                     known_limit_of_cgroup());
    if (supervisor.limit_bytes != UNBOUNDED)
        start_thread();
}

void supervisor_attend_sample(bool has_grown)
{
    const struct own_limits limits = own_limits();
    const uint64_t limit_bytes = min_u64(limits.each_bytes, limits.job_bytes);
    if (!is_allowed() && has_grown) {
        budget_refresh();
        kill_warning_look(OBSTACLE_OPTION);
    }
    if (is_allowed() && supervisor.may_start_late && limit_bytes < supervisor.limit_bytes) {
        supervisor.limit_bytes = limit_bytes;
        start_thread();
        supervisor_wake();
    }
}

void supervisor_note_growth(uint64_t bytes)
{
    if (supervisor.stage != STAGE_UNSTARTED)
        claim_locks_note_growth(bytes);
}

void supervisor_note_heap(uint64_t granted_bytes)
{
    if (supervisor.stage == STAGE_UNSTARTED &&
        granted_bytes >= min_u64(LEAST_WATCHED_HEAP_BYTES, budget_capacity().bytes / 8))
        start_thread();
}

static bool await_helper(void)
{
    if (!start_thread() || supervisor.stage != STAGE_WAITING ||
        supervisor.process != RAW(SYS_getpid))
        return false;
    /* If this thread holds a lock that the supervisor needs, only the first allocation waits. */
    atomic_compare_exchange_strong(&supervisor.waits_until_ns, &(uint64_t){0},
                                   clock_now_ns() + ENGAGING_NS);
    supervisor.is_wanted = true;
    service_wake(&supervisor.service);
    while (supervisor.stage == STAGE_WAITING && clock_now_ns() < supervisor.waits_until_ns)
        futex_wait(&supervisor.stage, STAGE_WAITING, ROUND_NS);
    return swap_summary().can_swap;
}

void supervisor_note_file(uint64_t bytes)
{
    if (supervisor.stage != STAGE_WAITING)
        return;
    const struct own_limits limits = own_limits();
    if (bytes <= min_u64(limits.each_bytes, limits.job_bytes) / 2 || reentry_guard_is_active())
        return;
    signal_hold_begin();
    const struct reentry_guard guard = reentry_guard_begin();
    await_helper();
    reentry_guard_end(guard);
    signal_hold_end();
}

bool supervisor_has_helper(void)
{
    return await_helper() || helper_pid() != 0;
}

/* It waits for two rounds, since one that is under way may have missed the news. */
static void await_next_round(void)
{
    const uint32_t first = supervisor.rounds;
    const uint64_t end_ns = clock_now_ns() + ENGAGING_NS;
    for (uint32_t rounds = first;
         rounds - first < 2 && service_is_running(&supervisor.service) && clock_now_ns() < end_ns;
         rounds = supervisor.rounds) {
        supervisor_wake();
        futex_wait(&supervisor.rounds, rounds, ROUND_NS);
    }
}

void supervisor_keep_helper(void)
{
    if (!atomic_exchange(&supervisor.keeps_helper, true) && !supervisor_has_helper())
        await_next_round();
}

void supervisor_look_again(void)
{
    if (supervisor.stage == STAGE_ENGAGED && supervisor.process == RAW(SYS_getpid))
        await_next_round();
}

void supervisor_set_hooks(struct supervisor_hooks hooks)
{
    supervisor.hooks = hooks;
}

void supervisor_prepare_end_of_swap(void)
{
    if (swap_summary().can_swap)
        supervisor.hooks.on_end_of_swap();
}

void supervisor_wake(void)
{
    service_wake(&supervisor.service);
}

static enum pause_obstacle obstacle_now(void)
{
    if (!is_allowed())
        return OBSTACLE_OPTION;
    return service_is_running(&supervisor.service) ? swap_state.obstacle : OBSTACLE_NO_HELPER;
}

bool supervisor_engage(void)
{
    swap_state.was_needed = true;
    if (await_helper())
        return true;
    if (!swap_summary().can_swap)
        record_pause_obstacle(obstacle_now());
    return false;
}

bool supervisor_is_ending(void)
{
    return supervisor.must_end;
}

void supervisor_finish(void)
{
    supervisor.must_end = true;
    if (swap_state.proof != PROOF_DONE && swap_state.obstacle == OBSTACLE_NONE)
        return;
    helper_stop();
    report(swap_state.obstacle);
}

void supervisor_after_fork_in_child(void)
{
    supervisor.resumes = supervisor.stage != STAGE_UNSTARTED;
    supervisor.stage = STAGE_UNSTARTED;
    supervisor.is_wanted = supervisor.keeps_helper = false;
    supervisor.waits_until_ns = 0;
    swap_state = (struct swap_state){0};
    swap_summary_set(&(struct swap_summary){0});
    swap_disks_after_fork_in_child();
    helper_life_after_fork_in_child();
    swapped_after_fork_in_child();
    swap_uses_after_fork_in_child();
    turn_taking_after_fork_in_child();
}

void supervisor_resume_after_fork(void)
{
    if (supervisor.resumes)
        start_thread();
}
