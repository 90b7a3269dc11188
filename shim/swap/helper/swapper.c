#include "shim/swap/helper/internal.h"

#include "shim/budget/budget.h"
#include "shim/swap/helper/swap_files.h"
#include "shim/swap/obstacles/obstacles.h"
#include "shim/swap/swap.h"

#define STOP_NS (250 * MILLISECOND_NS) /* that a thread may take to stop */
#define RETRY_NS SECOND_NS             /* after a pause that failed, or did not help */

static struct pager_counters pager;

static struct swapper {
    struct meter meter;
    struct survey survey;
    struct replacement policy;
    uint64_t ignored_thrashed_bytes; /* of the policy's thrashed bytes, those that raise no floor */
    struct helper_list order;
    uint64_t read_bytes; /* all that has come back from the swap files */
    uint64_t surveyed_ns;
    uint64_t survey_cost_ns;
    uint64_t surveyed_bytes; /* RSS at that time */
    /* After a pause that could not reach its aim, the next waits until RSS is above this. */
    uint64_t stuck_bytes;
    uint64_t stuck_until_ns;
    uint64_t batch_bytes; /* of the last pause that swapped, and when that ended */
    uint64_t swapped_ns;
    uint64_t no_brake_until_ns;
    uint64_t released_ns; /* when mapped files last were */
    uint64_t tidied_ns;
    bool had_unused_space;
    bool puts_off_tending;
} swapper;

void swapper_watch_pager(struct pager_counters counters)
{
    pager = counters;
}

static void publish_survey(void)
{
    const struct survey *survey = &swapper.survey;
    swap_state.swapped_bytes = survey->swapped_bytes;
    record_swapped(survey->swapped_bytes);
    swap_summary_set(
        &(struct swap_summary){.can_swap = swap_state.obstacle == OBSTACLE_NONE,
                               .fixed_anonymous_bytes = sub_u64(survey->fixed_anonymous_bytes,
                                                                budget_window().workspace_bytes),
                               .fixed_file_bytes = survey->fixed_file_bytes,
                               .library_bytes = survey->library_bytes,
                               .mapped_bytes = survey->mapped_bytes,
                               .swapped_bytes = survey->swapped_bytes});
}

static bool take_survey(void)
{
    const struct swap_units before = swapper.survey.units;
    const uint64_t start_ns = raw_now_ns();
    const bool is_taken = survey_take(&swapper.survey);
    swapper.surveyed_ns = raw_now_ns();
    swapper.survey_cost_ns = swapper.surveyed_ns - start_ns;
    swapper.surveyed_bytes = meter_read(&swapper.meter).total_bytes;
    if (!is_taken)
        return false;
    const uint64_t time = swapper.policy.time;
    const uint64_t thrashed_bytes = swapper.policy.thrashed_bytes;
    const uint64_t read_bytes = swap_policy_observe(&swapper.policy, before, swapper.survey.units);
    record_refaults()->swap_absent_bytes = swapper.survey.absent_bytes;
    swapper.read_bytes += read_bytes;
    read_size_note_use(sub_u64(read_bytes, swapper.policy.thrashed_bytes - thrashed_bytes));
    swapper.meter.traffic.own_bytes += swapper.policy.time - time;
    swap_uses_apply(&swapper.policy, swapper.survey.units, swapper.policy.unit_bytes);
    cache_room_note_survey();
    record_private_data(swapper.survey.private_bytes);
    enum pause_obstacle known = obstacle_known();
    if (known == OBSTACLE_NONE && swapper.survey.obstacle == OBSTACLE_NONE)
        known = raw_code_obstacle(&swapper.survey);
    if (known != OBSTACLE_NONE || swapper.survey.obstacle != OBSTACLE_NONE)
        swap_state.obstacle = known != OBSTACLE_NONE ? known : swapper.survey.obstacle;
    if (is_lasting(swap_state.obstacle))
        read_size_reset(&swapper.survey);
    publish_survey();
    return known == OBSTACLE_NONE && swapper.survey.obstacle == OBSTACLE_NONE;
}

/* What may go without taking the program below the floor. */
static uint64_t evictable_bytes(const struct bounds *bounds, uint64_t swappable_bytes)
{
    return sub_u64(swappable_bytes, swap_floor_bytes(bounds->capacity_bytes) +
                                        swapper.policy.thrashed_bytes -
                                        swapper.ignored_thrashed_bytes);
}

/*
 * Drops what thrashing has added to the floor, unless the limit can't be kept anyway. Evicting
 * would then gain nothing, so what comes back stays.
 */
static void settle_floor(const struct bounds *bounds)
{
    const uint64_t least_bytes = swapper.survey.fixed_file_bytes +
                                 swap_summary().fixed_anonymous_bytes +
                                 swap_floor_bytes(bounds->capacity_bytes);
    if (bounds->is_enforced || least_bytes <= bounds->trigger_bytes)
        swapper.ignored_thrashed_bytes = swapper.policy.thrashed_bytes;
}

static void evict(const struct bounds *bounds, uint64_t extra_bytes)
{
    struct survey *survey = &swapper.survey;
    settle_floor(bounds);
    const uint64_t used_bytes = sub_u64(swapper.surveyed_bytes, survey->pool_bytes) + extra_bytes +
                                cache_room_excess_bytes(bounds);
    swapper.batch_bytes = swap_next_batch_bytes(
        bounds->capacity_bytes, swapper.batch_bytes,
        sub_u64(swapper.surveyed_ns - swapper.survey_cost_ns, swapper.swapped_ns),
        swapper.survey_cost_ns);
    const uint64_t aim_bytes = sub_u64(bounds->own_bytes, swapper.batch_bytes);
    const uint64_t wanted_bytes =
        min_u64(sub_u64(used_bytes, aim_bytes), evictable_bytes(bounds, survey->swappable_bytes));
    if (wanted_bytes == 0 ||
        !helper_list_reserve(&swapper.order, survey->units.count, sizeof(struct keyed)))
        return;
    swapper.policy.room_bytes = survey->swappable_bytes;
    swap_out_bar(survey);
    const size_t ranked = swap_policy_choose(
        &swapper.policy, survey->units, wanted_bytes,
        sub_u64(used_bytes + swapper.policy.unit_bytes, bounds->own_bytes), swapper.order.items);
    const uint64_t file_bytes = meter_read(&swapper.meter).file_bytes;
    const struct swap_outcome outcome = swap_out(survey);
    for (size_t i = 0; i < survey->units.count; i++)
        if (survey->units.list[i].is_victim)
            swap_policy_evicted(&swapper.policy, &survey->units.list[i]);
    cache_room_note_eviction(swapper.order.items, ranked);
    survey->swappable_bytes -= outcome.evicted_bytes;
    survey->swapped_bytes += outcome.newly_swapped_bytes;
    survey->clean_bytes =
        sub_u64(survey->clean_bytes, sub_u64(file_bytes, meter_read(&swapper.meter).file_bytes));
    swap_state.evicted_bytes += outcome.evicted_bytes;
    record_refaults()->swap_absent_bytes += outcome.evicted_bytes;
    swap_state.obstacle = outcome.lacked_disk ? OBSTACLE_DISK : OBSTACLE_NONE;
    publish_survey();
}

struct pause_work {
    bool swaps;
    bool brakes;
    bool tidies;
    bool restores;
    bool sizes_reads;
    uint64_t extra_bytes; /* that a thread is about to fill in one system call */
};

static bool needs_survey(struct pause_work work)
{
    return work.swaps || work.tidies || work.restores || work.sizes_reads;
}

/* Libraries give up their pages if those are many, or are all that keeps the job from fitting. */
static void release_files_if_due(const struct bounds *bounds)
{
    const uint64_t now_ns = raw_now_ns();
    const uint64_t bytes = swapper.survey.fixed_file_bytes;
    const bool are_many = bytes >= max_u64(bounds->capacity_bytes / IDLE_PART,
                                           swap_floor_bytes(bounds->capacity_bytes));
    if (!(are_many || meter_settles_only_without(&swapper.meter, swapper.survey.library_bytes)) ||
        now_ns < swapper.released_ns + RETRY_NS)
        return;
    mapped_files_release();
    swapper.released_ns = now_ns;
}

/* Brings back what was asked for. No obstacle rules this out, since one may be the reason. */
static void restore(bool is_surveyed)
{
    if (is_surveyed || survey_take(&swapper.survey)) {
        read_size_reset(&swapper.survey);
        if (swap_state.restore_start == 0)
            swap_state.all_is_restored = swap_in_all(&swapper.survey);
        else
            swap_in(&swapper.survey, swap_state.restore_start, swap_state.restore_end);
    }
    swap_state.restore_end = 0;
    publish_survey();
}

static bool must_brake(const struct bounds *bounds)
{
    return swapper.meter.last_ns > swapper.no_brake_until_ns &&
           brake_is_needed(&swapper.meter, bounds);
}

static void do_work(const struct bounds *bounds, struct pause_work work)
{
    if (work.swaps)
        release_files_if_due(bounds);
    if (needs_survey(work)) {
        const bool is_clear = !is_lasting(swap_state.obstacle) && take_survey();
        if (work.restores)
            restore(is_clear);
        if (work.restores || !is_clear)
            return;
        if (work.swaps || work.sizes_reads)
            read_size_choose(&swapper.survey, swapper.policy.unit_bytes, bounds->capacity_bytes);
        if (work.swaps &&
            !meter_note_demand(&swapper.meter, swapper.surveyed_bytes + work.extra_bytes))
            evict(bounds, work.extra_bytes);
        else if (work.tidies)
            swap_tidy_up(&swapper.survey);
    }
    /* The program may have run far between the look and the stop. */
    meter_restart(&swapper.meter);
    if (work.brakes || must_brake(bounds)) {
        const uint64_t rest_ns = brake_hold(&swapper.meter, bounds);
        swapper.no_brake_until_ns = raw_now_ns() + rest_ns;
    }
}

/* After a pause for a lack of room. One that did not help is not repeated at once. */
static void judge_swap(const struct bounds *bounds, enum pause_result result, bool has_evicted)
{
    const uint64_t bytes =
        meter_own_bytes(&swapper.meter, swapper.meter.last) + cache_room_excess_bytes(bounds);
    const uint64_t step_bytes = swap_batch_bytes(bounds->capacity_bytes) / 2;
    swapper.stuck_bytes = bytes + step_bytes > bounds->own_bytes ? bytes + step_bytes : 0;
    swap_state.falls_short =
        result == PAUSE_HOLDS && swapper.meter.last.total_bytes > bounds->trigger_bytes;
    if (!has_evicted)
        cache_room_rest_until(swapper.meter.last_ns + (result == PAUSE_HOLDS
                                                           ? REST_PER_PAUSE * swapper.survey_cost_ns
                                                           : RETRY_NS));
    swapper.swapped_ns = swapper.meter.last_ns;
    swapper.stuck_until_ns = swapper.meter.last_ns + RETRY_NS;
}

static void pause_for(const struct bounds *bounds, struct pause_work work)
{
    const uint64_t start_ns = raw_now_ns();
    const uint64_t evicted_bytes = swap_state.evicted_bytes;
    enum pause_result result = PAUSE_TIMED_OUT;
    if (!needs_survey(work))
        result = pause_begin(PAUSE_PROGRAM_THREADS, STOP_NS);
    else if (write_gate_shut(STOP_NS))
        result = pause_begin(PAUSE_EVERY_THREAD, STOP_NS);
    swap_state.pauses++;
    budget_note_pause();
    if (result == PAUSE_HOLDS)
        do_work(bounds, work);
    if (result == PAUSE_REFUSED)
        swap_state.obstacle = OBSTACLE_PTRACE;
    meter_restart(&swapper.meter);
    pause_end();
    write_gate_open();
    swap_state.paused_ns += swapper.meter.last_ns - start_ns;
    if (result != PAUSE_HOLDS)
        swapper.no_brake_until_ns = swapper.meter.last_ns + RETRY_NS;
    if (work.swaps)
        judge_swap(bounds, result, swap_state.evicted_bytes > evicted_bytes);
}

static bool must_swap(const struct bounds *bounds, struct resident rss, uint64_t extra_bytes,
                      uint64_t now_ns)
{
    const struct survey *survey = &swapper.survey;
    const bool may_be_clean =
        !meter_can_tell_pools(&swapper.meter) && rss.total_bytes > bounds->trigger_bytes;
    const uint64_t bytes =
        (may_be_clean ? rss.total_bytes : meter_own_bytes(&swapper.meter, rss)) + extra_bytes;
    const uint64_t fixed_bytes = survey->fixed_file_bytes + swap_summary().fixed_anonymous_bytes;
    return bytes > bounds->own_bytes &&
           evictable_bytes(bounds, sub_u64(bytes - extra_bytes, fixed_bytes)) >=
               swapper.policy.unit_bytes &&
           (bytes > swapper.stuck_bytes || now_ns > swapper.stuck_until_ns);
}

/* Whether to pause for that. If RSS is unchanged, the program has been reading its own files. */
static bool must_size_reads(const struct bounds *bounds, struct resident rss, uint64_t now_ns)
{
    return now_ns > swapper.surveyed_ns + REST_PER_PAUSE * swapper.survey_cost_ns &&
           now_ns > swapper.no_brake_until_ns &&
           rss.total_bytes / MIB != swapper.surveyed_bytes / MIB &&
           read_size_is_stale(&swapper.survey, bounds->capacity_bytes);
}

/* Surveys between pauses give the units their ages. The helper can't poll meanwhile. */
static void survey_if_due(const struct bounds *bounds, struct resident rss, uint64_t now_ns)
{
    const uint64_t room_bytes = sub_u64(bounds->own_bytes, meter_own_bytes(&swapper.meter, rss));
    const uint64_t changed_bytes = max_u64(rss.total_bytes, swapper.surveyed_bytes) -
                                   min_u64(rss.total_bytes, swapper.surveyed_bytes);
    const bool is_old =
        now_ns >
        swapper.surveyed_ns + max_u64(RETRY_NS, REST_PER_IDLE_SURVEY * swapper.survey_cost_ns);
    const bool has_changed =
        changed_bytes > swap_batch_bytes(bounds->capacity_bytes) &&
        now_ns > swapper.surveyed_ns + REST_PER_SEARCH * swapper.survey_cost_ns &&
        swapper.meter.last.total_bytes - meter_own_bytes(&swapper.meter, rss) < changed_bytes / 2;
    /* With room for the growth to double. */
    const uint64_t coming_bytes =
        2 * swapper.meter.growth_bytes_per_ms * divide_up(swapper.survey_cost_ns, MILLISECOND_NS);
    /* After so long a run, the helper may also have to wait for a processor. */
    const bool is_risky = coming_bytes > room_bytes ||
                          coming_bytes + REACTION_MS * swapper.meter.growth_bytes_per_ms >
                              sub_u64(bounds->capacity_bytes, rss.total_bytes);
    if ((!is_old && !has_changed) || is_risky || !take_survey())
        return;
    const bool has_unused_space = swap_files_have_unused_space(&swapper.survey);
    if (has_unused_space && swapper.had_unused_space && now_ns > swapper.tidied_ns + 4 * RETRY_NS) {
        swapper.tidied_ns = now_ns;
        pause_for(bounds, (struct pause_work){.tidies = true});
    }
    swapper.had_unused_space = has_unused_space && is_old;
}

/*
 * Threads that were just let go may wait for this very processor, and would then keep it for a
 * whole tick. So after a pause the helper sleeps first, as it does between steps, unless pauses
 * follow each other. Returns how long the rest can wait.
 */
static uint64_t tend_cache(const struct bounds *bounds, bool has_paused)
{
    swapper.puts_off_tending = has_paused && !swapper.puts_off_tending;
    return max_u64(swapper.puts_off_tending ? 0 : cache_room_tend(bounds), BUSY_NS / 4);
}

/* Returns how long the next look can wait. */
static uint64_t look(void)
{
    const uint32_t asked = swap_state.asked;
    const bool was_asked = asked != swap_state.answered;
    meter_follow(&swapper.meter);
    const uint64_t now_ns = swapper.meter.last_ns;
    const struct resident rss = swapper.meter.last;
    if (budget_note_rss(rss.total_bytes))
        supervisor_wake();
    const struct bounds bounds = meter_bounds(&swapper.meter);
    struct pause_work work = {.restores = was_asked && swap_state.restore_end != 0,
                              .extra_bytes =
                                  was_asked ? atomic_exchange(&swap_state.wanted_bytes, 0) : 0,
                              .brakes = must_brake(&bounds)};
    work.tidies = was_asked && atomic_exchange(&swap_state.wants_tidying, false);
    if (work.tidies)
        swap_files_adopt();
    settle_floor(&bounds);
    work.swaps =
        must_swap(&bounds, rss, work.extra_bytes + cache_room_excess_now_bytes(&bounds), now_ns);
    if (work.swaps || work.brakes)
        swap_state.was_needed = true;
    work.sizes_reads = must_size_reads(&bounds, rss, now_ns);
    const bool pauses = work.brakes || needs_survey(work);
    if (pauses) {
        pause_for(&bounds, work);
    } else {
        survey_if_due(&bounds, rss, now_ns);
    }
    const uint64_t room_bytes =
        min_u64(sub_u64(bounds.own_bytes, meter_own_bytes(&swapper.meter, swapper.meter.last)),
                sub_u64(bounds.trigger_bytes, swapper.meter.last.total_bytes));
    swap_state.room_bytes = sub_u64(room_bytes, work.extra_bytes);
    swap_state.returned_bytes = swapper.read_bytes + swapper.meter.pool_returned_bytes;
    if (was_asked)
        futex_set(&swap_state.answered, asked);
    const uint64_t cache_ns = tend_cache(&bounds, pauses);
    /* While nothing moves, the margin alone has to cover the start of a burst. */
    const bool is_quiet = swapper.meter.growth_bytes_per_ms < 16 * KIB;
    return min_u64(
        cache_ns,
        swap_poll_ns(room_bytes + (is_quiet ? (bounds.capacity_bytes - bounds.trigger_bytes) : 0),
                     swapper.meter.growth_bytes_per_ms));
}

/* While the program waits for its turn: whether look() would have anything to do. */
static bool has_work(void)
{
    meter_follow(&swapper.meter);
    const struct bounds bounds = meter_bounds(&swapper.meter);
    cache_room_tend(&bounds);
    return swap_state.asked != swap_state.answered || stillness_is_asked() ||
           must_swap(&bounds, swapper.meter.last, 0, swapper.meter.last_ns);
}

static bool can_pause_parent(void)
{
    const enum pause_result result = pause_begin(PAUSE_PARENT, RETRY_NS);
    pause_end();
    return result == PAUSE_HOLDS;
}

static enum pause_obstacle prepare(void)
{
    const uint64_t capacity_bytes = budget_capacity().bytes;
    swapper = (struct swapper){.policy = {.room_bytes = capacity_bytes / 2,
                                          .unit_bytes = swap_unit_bytes(capacity_bytes),
                                          .refaults = record_refaults()}};
    if (!meter_prepare(&swapper.meter, &swapper.survey, pager) || !pause_prepare() ||
        !survey_prepare(swapper.policy.unit_bytes))
        return OBSTACLE_PROC;
    if (!can_pause_parent()) {
        futex_set(&swap_state.proof, PROOF_WANTS_PERMISSION);
        while (swap_state.proof == PROOF_WANTS_PERMISSION)
            futex_wait(&swap_state.proof, PROOF_WANTS_PERMISSION, RETRY_NS);
        if (!can_pause_parent())
            return OBSTACLE_PTRACE;
    }
    write_gate_prepare();
    swap_files_prepare();
    cache_room_prepare(&swapper.meter, &swapper.policy);
    read_size_prepare();
    swap_out_prepare(swapper.policy.unit_bytes);
    if (!take_survey())
        return swap_state.obstacle != OBSTACLE_NONE ? swap_state.obstacle : OBSTACLE_PROC;
    meter_restart(&swapper.meter);
    return OBSTACLE_NONE;
}

/* After a lasting obstacle, the helper only restores memory or makes a stillness, when asked. */
static uint64_t serve_restores(void)
{
    const uint32_t asked = swap_state.asked;
    if (asked == swap_state.answered)
        return RETRY_NS;
    if (swap_state.restore_end != 0)
        pause_for(&(struct bounds){0}, (struct pause_work){.restores = true});
    futex_set(&swap_state.answered, asked);
    return RETRY_NS;
}

void swapper_run(void)
{
    swap_state.obstacle = prepare();
    futex_set(&swap_state.proof, PROOF_DONE);
    while (can_stop_threads_despite(swap_state.obstacle) && !swap_state.must_exit) {
        stillness_serve();
        const bool could_swap = !is_lasting(swap_state.obstacle);
        uint64_t wait_ns = could_swap ? look() : serve_restores();
        if (could_swap && !is_lasting(swap_state.obstacle) && obstacle_noted() != OBSTACLE_NONE)
            take_survey();
        if (could_swap && is_lasting(swap_state.obstacle))
            supervisor_wake();
        if (!is_lasting(swap_state.obstacle) && turn_hold_is_due()) {
            turn_hold(has_work);
            wait_ns = 0;
        }
        helper_sleep(pause_end() ? wait_ns : min_u64(wait_ns, MILLISECOND_NS));
    }
    while (!pause_end())
        helper_sleep(MILLISECOND_NS);
}
