#include "shim/memory/governor.h"

#include "shim/memory/budget.h"
#include "shim/memory/discovery.h"
#include "shim/memory/eviction.h"
#include "shim/memory/regions.h"
#include "shim/system/clock.h"
#include "shim/system/thread.h"

#include <semaphore.h>

/* However full memory is, the program's loops need a few chunks to make progress. */
#define LEAST_WINDOW_BYTES (3 * CHUNK_BYTES)
#define FASTEST_BYTES_PER_NS 16
#define SHORTEST_POLL_NS MILLISECOND_NS
#define LONGEST_POLL_NS (50 * MILLISECOND_NS)
#define CHORES_NS (50 * MILLISECOND_NS)
#define LIFE_CHECK_NS (250 * MILLISECOND_NS)

struct worker {
    struct thread thread;
    sem_t bell;
    atomic_bool started;
};

static void run_unmapper(void *argument);
static void run_cleaner(void *argument);

static struct worker unmapper = {.thread = {.name = "spillway-evict", .run = run_unmapper}};
static struct worker cleaner = {.thread = {.name = "spillway-write", .run = run_cleaner}};
static pthread_once_t bells_made = PTHREAD_ONCE_INIT;
static pthread_mutex_t round_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool untidy; /* something was evicted since the last tidying */
static atomic_bool program_over;

static void ring(struct worker *worker)
{
    int rings = 0;
    if (worker->started && sem_getvalue(&worker->bell, &rings) == 0 && rings == 0)
        sem_post(&worker->bell);
}

static void wait_for_bell(struct worker *worker, uint64_t most_ns)
{
    const struct timespec until = clock_timespec(clock_now_ns() + most_ns);
    sem_clockwait(&worker->bell, CLOCK_MONOTONIC, &until);
}

/* One look, and the evictions that it calls for. Returns how long the next one can wait. */
static uint64_t run_round(bool thorough)
{
    static uint64_t last_rss_bytes;
    pthread_mutex_lock(&round_lock);
    const struct census census = discover(thorough);
    const struct window window = budget_window();
    /* The ceiling leaves out every lease, and so both workspace and held chunks. */
    const uint64_t allowed_bytes =
        sub_u64(window.ceiling_bytes, sub_u64(census.other_bytes, window.workspace_bytes));
    const uint64_t leaving_bytes = min_u64(eviction_backlog_bytes(), allowed_bytes / 2);
    const uint64_t bound_bytes =
        max_u64(sub_u64(allowed_bytes, leaving_bytes + census.unfound_bytes), LEAST_WINDOW_BYTES);
    if (census.unfound_bytes > window.margin_bytes / 2 && census.spill_bytes > allowed_bytes)
        discover(true);
    if (evict_down_to(bound_bytes))
        untidy = true;
    if (eviction_backlog_bytes() > 0)
        ring(&cleaner);

    const uint64_t rss_bytes = census.other_bytes + census.spill_bytes;
    const bool quiet = rss_bytes == last_rss_bytes;
    if (rss_bytes > add_u64(last_rss_bytes, 2 * window.margin_bytes) && last_rss_bytes > 0 &&
        census.spill_bytes > add_u64(allowed_bytes, window.margin_bytes) && !thorough &&
        window.keeps_page_cache && window.workspace_bytes == 0)
        budget_distrust_page_cache();
    last_rss_bytes = rss_bytes;
    pthread_mutex_unlock(&round_lock);

    const bool crowded = regions_live_bytes() > allowed_bytes;
    const uint64_t slack_bytes =
        add_u64(sub_u64(allowed_bytes, census.spill_bytes), window.margin_bytes);
    const uint64_t safe_ns = crowded && !quiet ? 0 : slack_bytes / FASTEST_BYTES_PER_NS;
    return min_u64(max_u64(safe_ns, SHORTEST_POLL_NS), LONGEST_POLL_NS);
}

static void run_unmapper(void *argument)
{
    (void)argument;
    for (uint64_t check_ns = 0; !program_over;) {
        wait_for_bell(&unmapper, regions_live_bytes() > 0 ? run_round(false) : LIFE_CHECK_NS);
        if (clock_now_ns() < check_ns)
            continue;
        check_ns = clock_now_ns() + LIFE_CHECK_NS;
        program_over = thread_only_ours_remain();
    }
}

static void run_cleaner(void *argument)
{
    (void)argument;
    for (uint64_t chores_ns = 0; !program_over;) {
        if (!eviction_clean())
            wait_for_bell(&cleaner, regions_live_bytes() > 0 ? CHORES_NS : LIFE_CHECK_NS);
        if (clock_now_ns() < chores_ns || regions_live_bytes() == 0)
            continue;
        budget_refresh();
        if (atomic_exchange(&untidy, false))
            eviction_tidy();
        chores_ns = clock_now_ns() + CHORES_NS;
    }
}

static void make_bells(void)
{
    sem_init(&unmapper.bell, 0, 0);
    sem_init(&cleaner.bell, 0, 0);
}

static bool start(struct worker *worker)
{
    if (atomic_exchange(&worker->started, true) || thread_start(&worker->thread))
        return true;
    MESSAGE_ONCE("can't start a thread, so only the kernel limits the spilled memory that the "
                 "program's own loops keep resident. Raise `ulimit -u`.");
    worker->started = false;
    return false;
}

void governor_wake(void)
{
    if (regions_live_bytes() == 0)
        return;
    pthread_once(&bells_made, make_bells);
    if (budget_other_file_bytes() == UNBOUNDED)
        run_round(true); /* before the program touches a spill page, all of RSS is its own */
    if (start(&unmapper) && start(&cleaner))
        ring(&unmapper);
}

void governor_make_room(void)
{
    if (regions_live_bytes() == 0)
        return;
    run_round(true);
    /* The cleaner may be busy with the last of them. Other threads may keep adding, too. */
    for (uint64_t turns = eviction_backlog_bytes() / CHUNK_BYTES + 64;
         turns > 0 && eviction_backlog_bytes() > 0; turns--)
        if (!eviction_clean())
            clock_sleep_ns(MILLISECOND_NS / 4);
}

void governor_before_fork(void)
{
    pthread_mutex_lock(&round_lock);
    pthread_mutex_lock(&paging.lock);
}

void governor_after_fork_in_parent(void)
{
    pthread_mutex_unlock(&paging.lock);
    pthread_mutex_unlock(&round_lock);
}

void governor_after_fork_in_child(void)
{
    unmapper.started = cleaner.started = false;
    if (pool_count() > 0)
        make_bells();
    eviction_after_fork_in_child();
    discovery_after_fork_in_child();
    governor_after_fork_in_parent();
}
