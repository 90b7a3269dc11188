#include "shim/pager/governor.h"

#include "shim/budget/budget.h"
#include "shim/budget/spilled.h"
#include "shim/os/clock.h"
#include "shim/os/message.h"
#include "shim/os/thread.h"
#include "shim/pager/eviction.h"
#include "shim/pager/prefetch.h"
#include "shim/pager/resident_scan.h"
#include "shim/spill/dma.h"

#include <semaphore.h>

#define MOST_CUSHION_BYTES (512 * MIB)
#define READ_AHEAD_LIFE_NS (200 * MILLISECOND_NS)
#define FASTEST_BYTES_PER_NS 16
#define SHORTEST_POLL_NS MILLISECOND_NS
#define CALL_POLL_NS (8 * MILLISECOND_NS)
#define LONG_CALL_NS (500 * MILLISECOND_NS)
#define LONG_CALL_SLOWING 4
#define LONGEST_POLL_NS (50 * MILLISECOND_NS)
#define CHORES_NS (50 * MILLISECOND_NS)
#define CHORES_PER_THOROUGH_CHECK 20
#define LIFE_CHECK_NS (250 * MILLISECOND_NS)

struct worker {
    struct thread thread;
    sem_t bell;
    atomic_bool started;
};

static void run_unmapper(void *argument);
static void run_cleaner(void *argument);
static void run_reader(void *argument);

static struct worker unmapper = {.thread = {.name = "spillway-evict", .run = run_unmapper}};
static struct worker cleaner = {.thread = {.name = "spillway-write", .run = run_cleaner}};
static struct worker reader = {.thread = {.name = "spillway-read", .run = run_reader}};
static pthread_once_t bells_made = PTHREAD_ONCE_INIT;
static pthread_mutex_t round_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool untidy; /* something was evicted since the last tidying */

static atomic_bool read_ahead;
static atomic_bool behind;       /* eviction is, so reading ahead would only add to the excess */
static atomic_bool in_long_call; /* and nothing has been mapped for as long */
static atomic_bool is_idle; /* the unmapper is, since nothing was spilled when it last looked */
static atomic_bool program_over;
static _Atomic uint64_t most_live_bytes; /* that the unmapper has been woken for lately */

static void (*chore)(void);

void governor_set_chore(void (*run)(void))
{
    chore = run;
}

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

/*
 * The part of the window that is kept unmapped, for pages that are cached on their way out or in.
 * We can't stop a program that outruns the disk, or our polling, but we can start early. So the
 * cushion is most of the window while data only passes through, and gives way when that costs a
 * reload.
 */
static uint64_t cushion_of(uint64_t allowed_bytes)
{
    static uint64_t given_up_bytes;
    static uint64_t read_ahead_until_ns;
    const uint64_t most_bytes = min_u64(allowed_bytes / 4 * 3, MOST_CUSHION_BYTES);
    pthread_mutex_lock(&paging.lock);
    struct residency *cache = &paging.cache;
    given_up_bytes = sub_u64(given_up_bytes + cache->regretted_arrivals * 2 * CHUNK_BYTES,
                             cache->other_arrivals * CHUNK_BYTES / 2);
    given_up_bytes = min_u64(given_up_bytes, most_bytes);
    cache->regretted_arrivals = cache->other_arrivals = 0;
    cache->regret_bytes = most_bytes;
    pthread_mutex_unlock(&paging.lock);

    if (atomic_exchange(&read_ahead, false))
        read_ahead_until_ns = clock_now_ns() + READ_AHEAD_LIFE_NS;
    if (clock_now_ns() < read_ahead_until_ns)
        return allowed_bytes / PREFETCH_WINDOW_PART;
    return spilled_total_bytes() > add_u64(allowed_bytes, allowed_bytes / 8)
               ? most_bytes - given_up_bytes
               : 0;
}

/* Cached pages are mapped so fast that a loop with a long stride can leap the margin. */
static bool leapt_the_limit(const struct rss_parts *rss, const struct window *window,
                            uint64_t allowed_bytes, uint64_t last_spill_bytes)
{
    return rss->spill_bytes > add_u64(last_spill_bytes, window->margin_bytes) &&
           rss->spill_bytes > add_u64(allowed_bytes, rss->pinned_bytes + window->margin_bytes);
}

/* During a blocked call, each look takes a processor from the BLAS and rarely finds anything. */
static uint64_t slowed(uint64_t period_ns)
{
    return in_long_call ? LONG_CALL_SLOWING * period_ns : period_ns;
}

/* One look, and the evictions that it calls for. Returns how long the next one can wait. */
static uint64_t run_round(bool thorough)
{
    static struct rss_parts last;
    static uint64_t stirred_ns;
    pthread_mutex_lock(&round_lock);
    struct rss_parts rss = resident_scan(thorough);
    const struct window window = budget_window();
    /* The ceiling leaves out every lease, and so both workspace and held chunks. */
    const uint64_t allowed_bytes =
        sub_u64(window.ceiling_bytes, sub_u64(rss.other_bytes, window.workspace_bytes));
    if (window.keeps_page_cache && leapt_the_limit(&rss, &window, allowed_bytes, last.spill_bytes))
        budget_distrust_page_cache();
    if (rss.unfound_bytes > window.margin_bytes / 2 && rss.spill_bytes > allowed_bytes)
        rss = resident_scan(true);
    const uint64_t cushion_bytes = cushion_of(allowed_bytes);
    if (evict_down_to(
            max_u64(sub_u64(allowed_bytes, cushion_bytes + rss.unfound_bytes), LEAST_WINDOW_BYTES)))
        untidy = true;
    behind = rss.spill_bytes - rss.pinned_bytes + eviction_backlog_bytes() > allowed_bytes;
    const bool quiet = rss.spill_bytes == last.spill_bytes && rss.other_bytes == last.other_bytes;
    if (rss.spill_bytes > last.spill_bytes || window.workspace_bytes == 0)
        stirred_ns = clock_now_ns();
    in_long_call = clock_now_ns() - stirred_ns > LONG_CALL_NS;
    last = rss;
    pthread_mutex_unlock(&round_lock);
    if (eviction_backlog_bytes() > 0)
        ring(&cleaner);
    if (prefetch_has_work())
        ring(&reader);

    const bool crowded = spilled_total_bytes() > allowed_bytes;
    const uint64_t slack_bytes =
        add_u64(sub_u64(allowed_bytes, rss.spill_bytes - rss.pinned_bytes), window.margin_bytes);
    const uint64_t safe_ns = crowded && !quiet ? 0 : slack_bytes / FASTEST_BYTES_PER_NS;
    const uint64_t least_ns =
        quiet && window.workspace_bytes > 0 ? slowed(CALL_POLL_NS) : SHORTEST_POLL_NS;
    return min_u64(max_u64(safe_ns, least_ns), LONGEST_POLL_NS);
}

static void run_unmapper(void *argument)
{
    (void)argument;
    for (uint64_t check_ns = 0; !program_over;) {
        is_idle = true; /* first, so that a region that is taken just now rings */
        is_idle = spilled_total_bytes() == 0;
        wait_for_bell(&unmapper, is_idle ? LIFE_CHECK_NS : run_round(false));
        if (clock_now_ns() < check_ns)
            continue;
        check_ns = clock_now_ns() + LIFE_CHECK_NS;
        most_live_bytes = 0;
        program_over = thread_only_ours_remain();
    }
}

static void run_cleaner(void *argument)
{
    (void)argument;
    for (uint64_t chores_ns = 0, chores = 0; !program_over;) {
        if (!eviction_clean())
            wait_for_bell(&cleaner, spilled_total_bytes() > 0 ? slowed(CHORES_NS) : LIFE_CHECK_NS);
        if (prefetch_has_work())
            ring(&reader);
        if (clock_now_ns() < chores_ns || spilled_total_bytes() == 0)
            continue;
        budget_refresh();
        if (chore)
            chore();
        pools_check_writes(++chores % CHORES_PER_THOROUGH_CHECK == 0);
        dma_look_now_and_then();
        if (atomic_exchange(&untidy, false))
            eviction_tidy();
        chores_ns = clock_now_ns() + slowed(CHORES_NS);
    }
}

static void run_reader(void *argument)
{
    (void)argument;
    while (!program_over) {
        if (!prefetch_has_work())
            wait_for_bell(&reader, LIFE_CHECK_NS);
        if (behind && prefetch_has_work() && spilled_total_bytes() > 0)
            clock_sleep_ns(SHORTEST_POLL_NS);
        else if (prefetch_next())
            read_ahead = true;
    }
}

static void make_bells(void)
{
    sem_init(&unmapper.bell, 0, 0);
    sem_init(&cleaner.bell, 0, 0);
    sem_init(&reader.bell, 0, 0);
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
    if (spilled_total_bytes() == 0)
        return;
    pthread_once(&bells_made, make_bells);
    if (budget_other_file_bytes() == UNBOUNDED)
        run_round(true); /* before the program touches a spill page, all of RSS is its own */

    budget_spilled();
    dma_look();
    if (start(&unmapper) && start(&cleaner) && start(&reader))
        ring(&unmapper);
}

void governor_note_region(void)
{
    /* A temporary that comes and goes changes nothing that the next look will not see in time. */
    if (is_idle || !unmapper.started || spilled_total_bytes() > most_live_bytes) {
        most_live_bytes = spilled_total_bytes();
        governor_wake();
    }
}

void governor_make_room(void)
{
    if (spilled_total_bytes() == 0)
        return;
    run_round(true);
    eviction_clean_backlog();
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
    unmapper.started = cleaner.started = reader.started = false;
    if (pool_count() > 0)
        make_bells();
    eviction_after_fork_in_child();
    resident_scan_after_fork_in_child();
    prefetch_after_fork_in_child();
    governor_after_fork_in_parent();
}
