#include "planner/paging/paging.h"

/* A turn lasts long enough to move the whole room at this rate, which is a tenth of a disk's. */
#define TURN_BYTES_PER_SECOND (100 * MIB)
#define LEAST_TURN_NS (10 * SECOND_NS)
/* A process that has left the queue stays out for this long, and then twice as long each time. */
#define LEAST_ABSENCE_NS (4 * SECOND_NS)

enum {
    TRIAL_PART = 4, /* of a turn: by then it has to have paid */
    MOST_DOUBLINGS = 16
};

struct queue_place turns_place(uint64_t room_bytes, const struct contender *contenders,
                               size_t count, struct keyed *order)
{
    struct queue_place place = {
        .turn_ns = max_u64(LEAST_TURN_NS, mul_u64(room_bytes / TURN_BYTES_PER_SECOND, SECOND_NS))};
    uint64_t paces = 0;
    for (size_t i = 0; i < count; i++) {
        /* The process's number breaks ties, so that all come to the same order. */
        order[i] = (struct keyed){UINT64_MAX - contenders[i].queued_ticks,
                                  (uint64_t)contenders[i].process << 32 | i};
        paces += contenders[i].pace;
        place.others_wait = place.others_wait || (i > 0 && contenders[i].waits);
    }
    sort_keyed(order, count);
    size_t running = 0;
    bool runs = false;
    for (uint64_t bytes = 0; running < count; running++) {
        const size_t index = (uint32_t)order[running].value;
        bytes = add_u64(bytes, contenders[index].wanted_bytes);
        if (running > 0 && bytes > room_bytes)
            break;
        runs = runs || index == 0;
    }
    place.least_pace = (uint32_t)divide_up(paces, max_u64(running, 1));
    place.must_wait = !runs && place.least_pace < FULL_PACE;
    return place;
}

static uint32_t pace_between(const struct turn_look *from, const struct turn_look *to)
{
    return (uint32_t)min_u64(FULL_PACE * sub_u64(to->computing_ns, from->computing_ns) /
                                 max_u64(to->time_ns - from->time_ns, 1),
                             FULL_PACE);
}

static void leave_for_a_while(struct turn_taker *taker, uint64_t now_ns, uint64_t lost_ns)
{
    const uint64_t absence_ns = max_u64(LEAST_ABSENCE_NS, REST_PER_PAUSE * lost_ns);
    taker->absent_until_ns = add_u64(
        now_ns, mul_u64(absence_ns, UINT64_C(1) << min_u64(taker->absences++, MOST_DOUBLINGS)));
    taker->stage = TURN_CALM;
}

static void judge_turn(struct turn_taker *taker, const struct turn_look *look,
                       const struct queue_place *place)
{
    const uint64_t lasted_ns = look->time_ns - taker->turn_start.time_ns;
    /* On a slow disk, one that is reading its memory back touches little too. */
    const bool is_idle = !look->is_busy || (look->used_bytes < LEAST_BATCH_BYTES &&
                                            pace_between(&taker->last, look) >= FULL_PACE / 4);
    const bool gains_nothing = lasted_ns > place->turn_ns / TRIAL_PART &&
                               pace_between(&taker->turn_start, look) < place->least_pace;
    if (is_idle || gains_nothing) {
        leave_for_a_while(taker, look->time_ns, lasted_ns);
    } else if (lasted_ns > place->turn_ns) {
        taker->queued_ns = look->time_ns;
        taker->turn_start = *look;
    }
}

static void judge_crowding(struct turn_taker *taker, const struct turn_look *look)
{
    const uint32_t pace = pace_between(&taker->last, look);
    if (!look->is_busy || look->returned_bytes <= taker->last.returned_bytes ||
        pace >= FULL_PACE / 2 || look->time_ns < taker->absent_until_ns) {
        taker->stage = TURN_CALM;
        return;
    }
    if (taker->stage == TURN_CALM)
        taker->queued_ns = look->time_ns;
    taker->stage = TURN_CROWDED;
    taker->pace = pace;
}

void turns_follow(struct turn_taker *taker, const struct turn_look *look,
                  const struct queue_place *place)
{
    if (taker->stage == TURN_CALM)
        return;
    const enum turn_stage stage = place->must_wait     ? TURN_WAITING
                                  : place->others_wait ? TURN_RUNNING
                                                       : TURN_CROWDED;
    if (stage != taker->stage)
        taker->turn_start = taker->last = *look;
    taker->stage = stage;
    if (look->was_signalled)
        leave_for_a_while(taker, look->time_ns, 0);
}

void turns_judge(struct turn_taker *taker, const struct turn_look *look,
                 const struct queue_place *place)
{
    if (taker->stage == TURN_RUNNING)
        judge_turn(taker, look, place);
    else if (taker->stage != TURN_WAITING)
        judge_crowding(taker, look);
    taker->last = *look;
}
