#include "shim/swap/swapper.h"

#include "planner/chunks.h"
#include "shim/budget/budget.h"
#include "shim/budget/spilled.h"
#include "shim/budget/swap_footing.h"
#include "shim/os/kernel_file.h"
#include "shim/os/raw.h"
#include "shim/pause/helper.h"
#include "shim/pause/helper_list.h"
#include "shim/pause/pause.h"
#include "shim/swap/obstacles.h"
#include "shim/swap/shared_state.h"
#include "shim/swap/swap_files.h"
#include "shim/swap/swap_out.h"
#include "shim/swap/swapped.h"

#include <fcntl.h>
#include <string.h>

#define STOP_NS (250 * MILLISECOND_NS) /* that a thread may take to stop */
#define STALL_NS                                                                                   \
    (40 * MILLISECOND_NS)  /* that the pager may go without progress under the brake               \
                            */
#define RETRY_NS SECOND_NS /* after a pause that failed, or did not help */
#define FADE_NS (100 * MILLISECOND_NS)

enum { REST_PER_SURVEY = 200 };

struct usage {
    uint64_t resident_bytes;
    uint64_t file_bytes;
};

static struct pager_counters pager;

static struct swapper {
    long statm_fd;
    long io_fd;
    uint64_t unit_bytes;
    struct survey survey;
    struct swap_policy policy;
    struct helper_list order;
    uint64_t surveyed_ns;
    uint64_t survey_cost_ns;
    uint64_t surveyed_bytes; /* RSS at that time */
    struct usage last;
    uint64_t last_ns;
    uint64_t growth_bytes_per_ms;
    struct recent_traffic traffic;
    uint64_t pool_evicted_bytes;
    uint64_t faded_ns;
    uint64_t dropped_at_bytes; /* what the program had read when the page cache was last dropped */
    int64_t mapped_since_drop_bytes;
    uint64_t dropped_ns;
    /* After a pause that could not reach its aim, the next waits until RSS is above this. */
    uint64_t stuck_bytes;
    uint64_t stuck_until_ns;
    uint64_t no_brake_until_ns;
    uint64_t tidied_ns;
    bool had_waste;
} swapper;

/* The bounds at one moment. */
struct bounds {
    uint64_t capacity_bytes;
    uint64_t trigger_bytes; /* for all of RSS */
    uint64_t own_bytes;     /* for RSS without the pools */
    uint64_t pinned_bytes;  /* what calls may have pinned in the pools */
};

void swapper_watch_pager(struct pager_counters counters)
{
    pager = counters;
}

/* A number in a small file of /proc, after `skipped` spaces. */
static uint64_t number_in(const char *text, unsigned skipped)
{
    for (; skipped > 0 && strchr(text, ' '); skipped--)
        text = strchr(text, ' ') + 1;
    const uint64_t number = kernel_number(text);
    return number == UNBOUNDED ? 0 : number;
}

static struct usage read_usage(void)
{
    char text[128] = "";
    RAW(SYS_pread64, swapper.statm_fd, text, sizeof text - 1, 0);
    return (struct usage){number_in(text, 1) * SURVEY_PAGE_BYTES,
                          number_in(text, 2) * SURVEY_PAGE_BYTES};
}

/* RSS without the pools. Clean pages that have come since the last survey pass for the pools'. */
static uint64_t own_bytes(struct usage usage)
{
    const struct survey *survey = &swapper.survey;
    const uint64_t pool_bytes =
        sub_u64(usage.file_bytes, survey->fixed_file_bytes + survey->clean_bytes);
    return usage.resident_bytes - (spilled_total_bytes() > 0 ? pool_bytes : 0);
}

static struct bounds bounds_now(void)
{
    const struct capacity capacity = budget_capacity();
    struct bounds bounds = {.capacity_bytes = capacity.bytes,
                            .trigger_bytes =
                                swap_trigger_bytes(capacity, swapper.growth_bytes_per_ms)};
    bounds.own_bytes = bounds.trigger_bytes;
    if (spilled_total_bytes() > 0) {
        const struct window window = budget_window();
        const uint64_t fixed_bytes =
            swapper.survey.fixed_anonymous_bytes + swapper.survey.fixed_file_bytes;
        const uint64_t ceiling_bytes =
            min_u64(add_u64(window.ceiling_bytes, window.workspace_bytes), bounds.trigger_bytes);
        bounds.pinned_bytes = sub_u64(budget_leased_bytes(), window.workspace_bytes);
        bounds.own_bytes =
            sub_u64(ceiling_bytes, swap_window_bytes(sub_u64(ceiling_bytes, fixed_bytes),
                                                     spilled_total_bytes(), swapper.traffic));
        /* The pager aims just below its own margin, and must not set us off by that. */
        bounds.trigger_bytes =
            max_u64(bounds.trigger_bytes, bound_less(capacity.bytes, window.margin_bytes / 2));
    }
    return bounds;
}

static void follow_growth(struct usage usage, uint64_t now_ns)
{
    const uint64_t grown_bytes = sub_u64(usage.resident_bytes, swapper.last.resident_bytes);
    const uint64_t elapsed_ns = max_u64(now_ns - swapper.last_ns, MILLISECOND_NS);
    swapper.growth_bytes_per_ms =
        max_u64(swapper.growth_bytes_per_ms, grown_bytes * MILLISECOND_NS / elapsed_ns);
    const uint64_t pool_evicted_bytes = *pager.cleaned_bytes;
    swapper.traffic.pool_bytes += sub_u64(pool_evicted_bytes, swapper.pool_evicted_bytes);
    swapper.pool_evicted_bytes = pool_evicted_bytes;
    if (now_ns > swapper.faded_ns + FADE_NS) {
        swapper.growth_bytes_per_ms -= swapper.growth_bytes_per_ms / 4;
        swapper.traffic.pool_bytes -= swapper.traffic.pool_bytes / 4;
        swapper.traffic.own_bytes -= swapper.traffic.own_bytes / 4;
        swapper.faded_ns = now_ns;
    }
    const int64_t mapped_bytes = (int64_t)usage.file_bytes - (int64_t)swapper.last.file_bytes;
    swapper.mapped_since_drop_bytes += mapped_bytes;
    swapper.last = usage;
    swapper.last_ns = now_ns;
}

static void publish_survey(void)
{
    const struct survey *survey = &swapper.survey;
    swap_state.swapped_bytes = survey->swapped_bytes;
    swap_footing_set(
        &(struct swap_footing){.can_swap = swap_state.obstacle == OBSTACLE_NONE,
                               .fixed_anonymous_bytes = sub_u64(survey->fixed_anonymous_bytes,
                                                                budget_window().workspace_bytes),
                               .fixed_file_bytes = survey->fixed_file_bytes,
                               .swapped_bytes = survey->swapped_bytes});
}

static bool take_survey(void)
{
    const struct swap_units before = swapper.survey.units;
    const uint64_t start_ns = raw_now_ns();
    const bool is_taken = survey_take(&swapper.survey);
    swapper.surveyed_ns = raw_now_ns();
    swapper.survey_cost_ns = swapper.surveyed_ns - start_ns;
    swapper.surveyed_bytes = read_usage().resident_bytes;
    if (!is_taken)
        return false;
    const uint64_t time = swapper.policy.time;
    swap_policy_observe(&swapper.policy, before, swapper.survey.units);
    swapper.traffic.own_bytes += swapper.policy.time - time;
    for (uintptr_t start = 0, end = 0; swap_take_use(&start, &end);)
        swap_policy_note_use(&swapper.policy, swapper.survey.units,
                             round_down(start, swapper.unit_bytes), end);
    const enum pause_obstacle known = obstacle_known();
    if (known != OBSTACLE_NONE || swapper.survey.obstacle != OBSTACLE_NONE)
        swap_state.obstacle = known != OBSTACLE_NONE ? known : swapper.survey.obstacle;
    publish_survey();
    return known == OBSTACLE_NONE && swapper.survey.obstacle == OBSTACLE_NONE;
}

/* What the program has read from any disk, or UNBOUNDED. */
static uint64_t disk_read_bytes(void)
{
    char text[256] = "";
    RAW(SYS_pread64, swapper.io_fd, text, sizeof text - 1, 0);
    uint64_t bytes = UNBOUNDED;
    kernel_text_fields(text, (const struct kernel_field[]){{"read_bytes", &bytes}, {0}});
    return bytes;
}

/*
 * Reading ahead, and copying a page to write to it, both leave pages in the cache that nobody maps.
 * They come to what was read, less what was mapped. Forked children's reads are not in that count.
 */
static void drop_unmapped_cache(const struct bounds *bounds, uint64_t now_ns)
{
    if (swap_state.disk_used_bytes == 0)
        return;
    const uint64_t read_bytes = disk_read_bytes();
    const bool is_counted = read_bytes != UNBOUNDED && !swap_state.has_forked;
    const int64_t unmapped_bytes =
        (int64_t)(read_bytes - swapper.dropped_at_bytes) - swapper.mapped_since_drop_bytes;
    if (is_counted ? unmapped_bytes > (int64_t)swap_batch_bytes(bounds->capacity_bytes)
                   : now_ns > swapper.dropped_ns + FADE_NS / 4) {
        swap_files_drop_cache();
        swapper.dropped_at_bytes = read_bytes;
        swapper.mapped_since_drop_bytes = 0;
        swapper.dropped_ns = now_ns;
    }
}

/* What may go without taking the program below the floor. */
static uint64_t spare_bytes(const struct bounds *bounds, uint64_t swappable_bytes)
{
    return sub_u64(swappable_bytes, swap_floor_bytes(bounds->capacity_bytes));
}

static void evict(const struct bounds *bounds, uint64_t extra_bytes)
{
    struct survey *survey = &swapper.survey;
    const uint64_t used_bytes = sub_u64(swapper.surveyed_bytes, survey->pool_bytes) + extra_bytes;
    const uint64_t aim_bytes = sub_u64(bounds->own_bytes, swap_batch_bytes(bounds->capacity_bytes));
    const uint64_t wanted_bytes =
        min_u64(sub_u64(used_bytes, aim_bytes), spare_bytes(bounds, survey->swappable_bytes));
    if (wanted_bytes == 0 ||
        !helper_list_reserve(&swapper.order, survey->units.count, sizeof(struct keyed)))
        return;
    swapper.policy.room_bytes = survey->swappable_bytes;
    swap_out_bar(survey);
    swap_policy_choose(&swapper.policy, survey->units, wanted_bytes, swapper.order.items);
    const uint64_t file_bytes = read_usage().file_bytes;
    const struct swap_outcome outcome = swap_out(survey);
    for (size_t i = 0; i < survey->units.count; i++)
        if (survey->units.list[i].is_victim)
            swap_policy_evicted(&swapper.policy, &survey->units.list[i]);
    survey->swappable_bytes -= outcome.evicted_bytes;
    survey->swapped_bytes += outcome.newly_swapped_bytes;
    survey->clean_bytes =
        sub_u64(survey->clean_bytes, sub_u64(file_bytes, read_usage().file_bytes));
    swap_state.evicted_bytes += outcome.evicted_bytes;
    swap_state.obstacle = outcome.lacked_disk ? OBSTACLE_DISK : OBSTACLE_NONE;
    publish_survey();
}

/* The page cache that waits for the disk may take this part of the capacity on top of it. */
enum { BACKLOG_PART = 16 };

static uint64_t brake_excess(const struct bounds *bounds, struct usage usage, uint64_t slack_bytes)
{
    const uint64_t backlog_bytes = *pager.backlog_bytes;
    const uint64_t over_bytes =
        max_u64(sub_u64(usage.resident_bytes + slack_bytes, bounds->trigger_bytes),
                sub_u64(usage.resident_bytes + backlog_bytes + slack_bytes,
                        add_u64(bounds->trigger_bytes, bounds->capacity_bytes / BACKLOG_PART)));
    const uint64_t pool_bytes = usage.resident_bytes - own_bytes(usage);
    return min_u64(over_bytes,
                   backlog_bytes + sub_u64(pool_bytes, bounds->pinned_bytes + LEAST_WINDOW_BYTES));
}

/* Holds the program's threads while the pager catches up. One of them may hold a lock that it
 * needs. */
static void brake(const struct bounds *bounds)
{
    const uint64_t start_ns = raw_now_ns();
    const uint64_t slack_bytes = bounds->capacity_bytes / BACKLOG_PART;
    uint64_t least_bytes = UNBOUNDED;
    uint64_t now_ns = start_ns;
    pause_end_for_ours();
    for (uint64_t progress_ns = now_ns;; now_ns = raw_now_ns()) {
        const uint64_t bytes = brake_excess(bounds, read_usage(), slack_bytes);
        progress_ns = bytes < least_bytes ? now_ns : progress_ns;
        least_bytes = min_u64(least_bytes, bytes);
        if (bytes < CHUNK_BYTES)
            break;
        if (now_ns > progress_ns + STALL_NS) {
            if (brake_excess(bounds, read_usage(), 0) >= CHUNK_BYTES)
                swapper.no_brake_until_ns = now_ns + 2 * STALL_NS;
            break;
        }
        helper_sleep(MILLISECOND_NS / 4);
    }
    swap_state.braked_ns += now_ns - start_ns;
}

struct errands {
    bool swaps;
    bool brakes;
    bool tidies;
    bool restores;
    uint64_t extra_bytes; /* that a thread is about to fill in one system call */
};

static void run_errands(const struct bounds *bounds, struct errands errands)
{
    if (errands.swaps || errands.tidies || errands.restores) {
        if (!take_survey())
            return;
        if (errands.restores)
            swap_in(&swapper.survey, swap_state.restore_start, swap_state.restore_end);
        else if (errands.swaps)
            evict(bounds, errands.extra_bytes);
        else if (swap_files_begin(&swapper.survey))
            swap_files_give_back();
    }
    if (errands.brakes)
        brake(bounds);
}

static void pause_for(const struct bounds *bounds, struct errands errands)
{
    const uint64_t start_ns = raw_now_ns();
    const bool only_brakes = !errands.swaps && !errands.tidies && !errands.restores;
    const enum pause_result result =
        pause_begin(only_brakes ? PAUSE_PROGRAM_THREADS : PAUSE_EVERY_THREAD, STOP_NS);
    swap_state.pauses++;
    budget_note_pause();
    if (result == PAUSE_HOLDS)
        run_errands(bounds, errands);
    if (result == PAUSE_REFUSED)
        swap_state.obstacle = OBSTACLE_PTRACE;
    swapper.last = read_usage();
    pause_end();
    swapper.last_ns = raw_now_ns();
    swap_state.paused_ns += swapper.last_ns - start_ns;
    if (result != PAUSE_HOLDS)
        swapper.no_brake_until_ns = swapper.last_ns + RETRY_NS;
    if (errands.swaps) {
        const uint64_t bytes = own_bytes(swapper.last);
        const uint64_t step_bytes = swap_batch_bytes(bounds->capacity_bytes) / 2;
        swapper.stuck_bytes = bytes + step_bytes > bounds->own_bytes ? bytes + step_bytes : 0;
        swapper.stuck_until_ns = swapper.last_ns + RETRY_NS;
    }
}

static bool must_swap(const struct bounds *bounds, struct usage usage, uint64_t extra_bytes,
                      uint64_t now_ns)
{
    const struct survey *survey = &swapper.survey;
    /* Clean pages of a swap file can't be told from the pools' without a survey. */
    const bool may_be_clean =
        survey->swapped_bytes > 0 && usage.resident_bytes > bounds->trigger_bytes;
    const uint64_t bytes = (may_be_clean ? usage.resident_bytes : own_bytes(usage)) + extra_bytes;
    const uint64_t fixed_bytes = survey->fixed_file_bytes + swap_footing().fixed_anonymous_bytes;
    return bytes > bounds->own_bytes &&
           spare_bytes(bounds, sub_u64(bytes - extra_bytes, fixed_bytes)) >= swapper.unit_bytes &&
           (bytes > swapper.stuck_bytes || now_ns > swapper.stuck_until_ns);
}

/* Surveys between pauses give the units their ages. The helper can't poll meanwhile. */
static void survey_if_due(const struct bounds *bounds, struct usage usage, uint64_t now_ns)
{
    const uint64_t room_bytes = sub_u64(bounds->own_bytes, own_bytes(usage));
    const uint64_t changed_bytes = max_u64(usage.resident_bytes, swapper.surveyed_bytes) -
                                   min_u64(usage.resident_bytes, swapper.surveyed_bytes);
    const bool is_old =
        now_ns > swapper.surveyed_ns + max_u64(RETRY_NS, REST_PER_SURVEY * swapper.survey_cost_ns);
    const bool has_changed = changed_bytes > swap_batch_bytes(bounds->capacity_bytes) &&
                             now_ns > swapper.surveyed_ns + 4 * swapper.survey_cost_ns &&
                             swapper.last.resident_bytes - own_bytes(usage) < changed_bytes / 2;
    const uint64_t coming_bytes =
        swapper.growth_bytes_per_ms * divide_up(swapper.survey_cost_ns, MILLISECOND_NS);
    if ((!is_old && !has_changed) || coming_bytes > room_bytes || !take_survey())
        return;
    const bool has_waste = swap_files_have_waste(&swapper.survey);
    if (has_waste && swapper.had_waste && now_ns > swapper.tidied_ns + 4 * RETRY_NS) {
        swapper.tidied_ns = now_ns;
        pause_for(bounds, (struct errands){.tidies = true});
    }
    swapper.had_waste = has_waste && is_old;
}

/* Returns how long the next look can wait. */
static uint64_t look(void)
{
    const uint32_t asked = swap_state.asked;
    const bool was_asked = asked != swap_state.answered;
    const uint64_t now_ns = raw_now_ns();
    const struct usage usage = read_usage();
    follow_growth(usage, now_ns);
    const struct bounds bounds = bounds_now();
    struct errands errands = {.restores = was_asked && swap_state.restore_end != 0,
                              .extra_bytes =
                                  was_asked ? atomic_exchange(&swap_state.wanted_bytes, 0) : 0,
                              .brakes = now_ns > swapper.no_brake_until_ns &&
                                        brake_excess(&bounds, usage, 0) >= CHUNK_BYTES};
    errands.tidies = was_asked && atomic_exchange(&swap_state.wants_tidying, false);
    if (errands.tidies)
        swap_files_adopt();
    errands.swaps = must_swap(&bounds, usage, errands.extra_bytes, now_ns);
    if (errands.swaps || errands.brakes)
        swap_state.was_needed = true;
    if (errands.swaps || errands.brakes || errands.restores || errands.tidies) {
        pause_for(&bounds, errands);
    } else {
        drop_unmapped_cache(&bounds, now_ns);
        survey_if_due(&bounds, usage, now_ns);
    }
    if (was_asked)
        signpost_set(&swap_state.answered, asked);
    const uint64_t room_bytes = min_u64(sub_u64(bounds.own_bytes, own_bytes(swapper.last)),
                                        sub_u64(bounds.trigger_bytes, swapper.last.resident_bytes));
    swap_state.room_bytes = room_bytes;
    /* While nothing moves, the margin alone has to cover the start of a burst. */
    const bool is_quiet = swapper.growth_bytes_per_ms < 16 * KIB;
    return swap_poll_ns(room_bytes +
                        (is_quiet ? (bounds.capacity_bytes - bounds.trigger_bytes) : 0));
}

static bool can_pause_sponsor(void)
{
    const enum pause_result result = pause_begin(PAUSE_SPONSOR, RETRY_NS);
    pause_end();
    return result == PAUSE_HOLDS;
}

static enum pause_obstacle prepare(void)
{
    char io_path[KERNEL_PATH_BYTES];
    kernel_path_with_number(io_path, "/proc/", (uint64_t)helper_program());
    kernel_path_append(io_path, "/io");
    swapper =
        (struct swapper){.statm_fd = RAW(SYS_openat, AT_FDCWD, "/proc/thread-self/statm", O_RDONLY),
                         .io_fd = RAW(SYS_openat, AT_FDCWD, io_path, O_RDONLY),
                         .unit_bytes = swap_unit_bytes(budget_capacity().bytes),
                         .policy = {.room_bytes = budget_capacity().bytes / 2}};
    if (swapper.statm_fd < 0 || !pause_prepare() || !survey_prepare(swapper.unit_bytes))
        return OBSTACLE_PROC;
    if (!can_pause_sponsor()) {
        signpost_set(&swap_state.proof, PROOF_WANTS_LEAVE);
        while (swap_state.proof == PROOF_WANTS_LEAVE)
            signpost_wait(&swap_state.proof, PROOF_WANTS_LEAVE, RETRY_NS);
        if (!can_pause_sponsor())
            return OBSTACLE_PTRACE;
    }
    swap_files_prepare();
    swap_out_prepare(swapper.unit_bytes);
    if (!take_survey())
        return swap_state.obstacle != OBSTACLE_NONE ? swap_state.obstacle : OBSTACLE_PROC;
    swapper.last = read_usage();
    swapper.last_ns = raw_now_ns();
    return OBSTACLE_NONE;
}

void swapper_run(void)
{
    swap_state.obstacle = prepare();
    signpost_set(&swap_state.proof, PROOF_DONE);
    while (!is_lasting(swap_state.obstacle) && !swap_state.must_leave) {
        const uint64_t wait_ns = look();
        helper_sleep(pause_end() ? wait_ns : min_u64(wait_ns, MILLISECOND_NS));
    }
    while (!pause_end())
        helper_sleep(MILLISECOND_NS);
}
