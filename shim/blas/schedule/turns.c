#include "shim/blas/schedule/internal.h"

#include <stdatomic.h>

/* A step that takes longer has a large budget, whose reserve has room for one small block more. */
#define STALL_NS (2 * SECOND_NS)
/* Room can also come from outside the process, and nobody rings for that. */
#define LOOK_AGAIN_NS (100 * MILLISECOND_NS)
/* Lockstep moves whole columns, so it is worth it once the calls use this part of them. */
#define SHARED_PART 4
/* A call that comes within this part of a crossing catches up. A later one waits for the next. */
#define OPEN_PART 8

static struct turn *first; /* those that wait are in order of arrival */
static uint64_t open_crossing = 1;
static uint64_t waiting;
static _Atomic uint64_t progress_ns;
static _Atomic uint64_t forced_progress_ns;

static void unlist(struct turn *turn)
{
    struct turn **link = &first;
    while (turn->is_listed && *link && *link != turn)
        link = &(*link)->next;
    if (*link == turn)
        *link = turn->next;
    turn->is_listed = false;
}

static void list_last(struct turn *turn)
{
    unlist(turn);
    struct turn **link = &first;
    while (*link)
        link = &(*link)->next;
    *link = turn;
    turn->next = NULL;
    turn->is_listed = true;
}

static bool crosses_before(const struct turn *a, const struct turn *b)
{
    return a->crossing < b->crossing || (a->crossing == b->crossing && a->position < b->position);
}

static struct turn *next_to_start(void)
{
    struct turn *chosen = NULL;
    for (struct turn *turn = first; turn; turn = turn->next)
        if (turn->is_waiting && (!chosen || (turn->crossing && crosses_before(turn, chosen))))
            chosen = turn;
    return chosen;
}

void turns_room_changed(void)
{
    struct turn *next = next_to_start();
    if (next)
        futex_notify(&next->is_notified);
}

void turn_made_progress(const struct turn *turn)
{
    *(turn->is_forced ? &forced_progress_ns : &progress_ns) = clock_now_ns();
}

/* One call at a time is let through, unless that one has stalled too. */
static bool is_stalled(void)
{
    uint64_t latest_ns = progress_ns;
    for (const struct turn *turn = first; turn; turn = turn->next)
        if (turn->is_forced)
            latest_ns = max_u64(latest_ns, forced_progress_ns);
    return clock_now_ns() > latest_ns + STALL_NS;
}

static void sleep_until_notified(void *is_notified)
{
    opening_begin(OPENING_FOR_US);
    futex_sleep(is_notified, LOOK_AGAIN_NS);
    opening_end();
}

static void stop_waiting(struct turn *turn)
{
    leases_set_waiting_calls(--waiting);
    turn->is_waiting = false;
    turns_room_changed();
}

void turn_wait(struct turn *turn, room_test *has_room, void *context)
{
    list_last(turn);
    turn->is_waiting = true;
    turn->is_forced = false;
    leases_set_waiting_calls(++waiting);
    for (;;) {
        if (next_to_start() != turn) {
            turns_room_changed();
        } else if (has_room(context)) {
            break;
        } else if (is_stalled()) {
            turn->is_forced = true;
            break;
        }
        leases_wait(sleep_until_notified, &turn->is_notified);
    }
    turn_made_progress(turn);
    stop_waiting(turn);
}

void turn_wait_in_lockstep(struct turn *turn, const void *position, room_test *has_room,
                           void *context)
{
    if (turn->crossing == 0)
        turn->crossing = open_crossing;
    turn->position = (uintptr_t)position;
    turn_wait(turn, has_room, context);
    const uint64_t done_bytes = turn->position - (uintptr_t)turn->result.start;
    if (turn->crossing == open_crossing && done_bytes > turn->result.bytes / OPEN_PART)
        open_crossing++;
}

void turn_end(struct turn *turn)
{
    if (turn->is_waiting)
        stop_waiting(turn);
    unlist(turn);
}

static bool interleave(const struct pin_range *a, const struct pin_range *b)
{
    const uintptr_t a_start = (uintptr_t)a->start;
    const uintptr_t b_start = (uintptr_t)b->start;
    return a->stride_bytes == b->stride_bytes && a_start < b_start + b->bytes / 2 &&
           b_start < a_start + a->bytes / 2;
}

bool turn_shares_columns(const struct turn *turn)
{
    const struct pin_range *result = &turn->result;
    uint64_t others_bytes = 0;
    for (const struct turn *other = first; other && result->stride_bytes > 0; other = other->next)
        if (other != turn && interleave(result, &other->result))
            others_bytes += other->result.strip_bytes;
    return others_bytes > 0 &&
           result->strip_bytes + others_bytes >= result->stride_bytes / SHARED_PART;
}

void turn_renew_in_child(struct turn *turn)
{
    if (!turn->is_listed)
        return;
    turn->is_listed = false;
    list_last(turn);
    waiting += turn->is_waiting;
    leases_set_waiting_calls(waiting);
}

void turns_after_fork_in_child(void)
{
    first = NULL;
    waiting = 0;
}
