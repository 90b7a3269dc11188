#include "shim/swap/internal.h"

#include "shim/budget/budget.h"
#include "shim/os/threads/threads.h"
#include "shim/pause/pause.h"

#include <fcntl.h>
#include <sys/resource.h>

enum {
    MOST_SEEN_THREADS = 64,
    FLUSHING_PAGES = 64 /* unmapping so many has Linux flush all of the process's TLB */
};

/* The supervisor's own. */
static struct turns {
    struct turn_taker taker;
    uint64_t judged_ns;
    uint64_t cost_ns;      /* of the last count of used pages */
    bool counts_use;       /* the pages' marks were cleared at the last judgement */
    uint64_t returning_ns; /* when pages were last seen to come back */
    uint64_t returned_bytes;
    unsigned glimpses; /* of the program's threads, since the last judgement */
    unsigned busy_glimpses;
} turns;

struct glimpse {
    unsigned threads;
    bool is_busy;
};

/* Is any thread of the program's running, waiting for the disk, or paused? */
static void glimpse_thread(pid_t tid, const char *folder, void *argument)
{
    (void)tid;
    struct glimpse *glimpse = argument;
    if (glimpse->is_busy || glimpse->threads++ >= MOST_SEEN_THREADS)
        return;
    struct task_stat stat = {0};
    kernel_file_lines_here((struct kernel_file){folder, "/stat"}, kernel_take_stat, &stat);
    glimpse->is_busy = stat.state == 'R' || stat.state == 'D' || stat.state == 't';
}

static void glimpse_threads(void)
{
    struct glimpse glimpse = {0};
    thread_list_visit(glimpse_thread, &glimpse);
    turns.glimpses++;
    turns.busy_glimpses += glimpse.is_busy;
}

/* The processor marks a page only when it loads its address, so it has to forget those it has. */
static void clear_marks(void *is_done)
{
    const long fd = RAW(SYS_openat, AT_FDCWD, "/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);
    *(bool *)is_done = RAW(SYS_write, fd, "1", 1) == 1;
    RAW(SYS_close, fd);
    const size_t bytes = FLUSHING_PAGES * page_bytes();
    volatile char *pages = pages_map(bytes);
    if (pages) {
        pages[0] = pages[bytes - 1] = 1;
        pages_unmap((void *)pages, bytes);
    }
}

/* What the process has touched since clear_marks(). */
static uint64_t used_bytes(void)
{
    uint64_t bytes = UNBOUNDED;
    const struct kernel_field fields[] = {{"Referenced", &bytes}, {0}};
    kernel_file_fields((struct kernel_file){"/proc/self", "/smaps_rollup"}, fields);
    return bytes;
}

static struct turn_look look_now(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    return (struct turn_look){.time_ns = clock_now_ns(),
                              .computing_ns = (uint64_t)usage.ru_utime.tv_sec * SECOND_NS +
                                              (uint64_t)usage.ru_utime.tv_usec * 1000,
                              .returned_bytes = swap_state.returned_bytes,
                              .used_bytes = UNBOUNDED,
                              .is_busy = turns.busy_glimpses > turns.glimpses / 3 * 2,
                              .was_signalled = atomic_exchange(&swap_state.was_signalled, false)};
}

static void start_period(uint64_t now_ns)
{
    turns.glimpses = turns.busy_glimpses = 0;
    turns.counts_use = false;
    if (turns.taker.stage == TURN_RUNNING)
        private_fd_run(clear_marks, &turns.counts_use);
    turns.judged_ns = clock_now_ns();
    turns.cost_ns = turns.judged_ns - now_ns;
}

static void observe(void)
{
    struct turn_look look = look_now();
    const struct queue_place place = turn_queue_place();
    const enum turn_stage stage = turns.taker.stage;
    turns_follow(&turns.taker, &look, &place);
    if (turns.taker.stage != stage) {
        start_period(look.time_ns);
    } else if (look.time_ns >
               turns.judged_ns + max_u64(RECENT_NS, REST_PER_PAUSE * turns.cost_ns)) {
        look.used_bytes = turns.counts_use ? used_bytes() : UNBOUNDED;
        turns_judge(&turns.taker, &look, &place);
        start_period(look.time_ns);
    }
    if (look.returned_bytes != turns.returned_bytes)
        turns.returning_ns = look.time_ns;
    turns.returned_bytes = look.returned_bytes;
    if (turns.taker.stage == TURN_RUNNING || look.time_ns < turns.returning_ns + RECENT_NS)
        glimpse_threads();
}

void turn_taking_attend(bool can_pause)
{
    if (can_pause && turn_queue_is_open())
        observe();
    else
        turns.taker.stage = TURN_CALM;
    /* The share shrinks only while the program is held, so that it never plans with that. */
    const bool waits = turns.taker.stage == TURN_WAITING;
    if (turn_queue_set(&turns.taker, waits && clock_now_ns() < swap_state.held_ns + RECENT_NS))
        budget_renew();
    const uint64_t before_ns =
        atomic_exchange(&swap_state.waits_until_ns, waits ? clock_now_ns() + RECENT_NS : 0);
    if (waits != (before_ns != 0))
        helper_wake();
}

void turn_taking_after_fork_in_child(void)
{
    turns = (struct turns){0};
    turn_queue_set(&turns.taker, false);
}
