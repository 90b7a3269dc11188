#include "shim/budget/internal.h"

#include <stdatomic.h>

/*
 * A ticket is one number. From its lowest bit it has the pace, whether the process waits, the time
 * of the claim, the time when the process joined the queue, and a bit that is always set. The times
 * are in ticks, and wrap round. Other versions read this: never change it.
 */
enum { PACE_BITS = 4, CLAIM_BITS = 10, JOINED_BITS = 22 };
enum { CLAIM_SHIFT = PACE_BITS + 1, JOINED_SHIFT = CLAIM_SHIFT + CLAIM_BITS };
#define TICK_NS (250 * MILLISECOND_NS)
#define WAITS (UINT64_C(1) << PACE_BITS)
#define LOW_BITS(number, bits) ((number) & ((UINT64_C(1) << (bits)) - 1))

/* A process whose claim is older is stopped, by a signal or a debugger, and nobody waits for it. */
enum { STALE_TICKS = 8 };

static _Atomic uint64_t own_ticket;

static struct {
    atomic_bool is_open;
    atomic_bool must_wait;
    atomic_bool others_wait;
    _Atomic uint32_t least_pace;
    _Atomic uint64_t turn_ns;
} published;

bool turn_queue_set(const struct turn_taker *taker, bool is_held)
{
    const uint64_t ticket =
        taker->stage == TURN_CALM
            ? 0
            : TICKET_MARK | LOW_BITS(taker->queued_ns / TICK_NS, JOINED_BITS) << JOINED_SHIFT |
                  (is_held ? WAITS : 0) | LOW_BITS(taker->pace, PACE_BITS);
    return atomic_exchange(&own_ticket, ticket) != ticket;
}

bool turn_queue_is_open(void)
{
    return published.is_open;
}

struct queue_place turn_queue_place(void)
{
    return (struct queue_place){published.must_wait, published.others_wait, published.least_pace,
                                published.turn_ns};
}

uint64_t turn_queue_ticket(void)
{
    const uint64_t ticket = own_ticket;
    return ticket ? ticket | LOW_BITS(clock_now_ns() / TICK_NS, CLAIM_BITS) << CLAIM_SHIFT : 0;
}

static uint64_t ticks_since(uint64_t now_ticks, uint64_t ticks, unsigned bits)
{
    return LOW_BITS(now_ticks - ticks, bits);
}

static bool ticket_is_valid(uint64_t ticket)
{
    return ticket != 0 &&
           ticks_since(clock_now_ns() / TICK_NS, ticket >> CLAIM_SHIFT, CLAIM_BITS) <= STALE_TICKS;
}

bool ticket_waits(uint64_t ticket)
{
    return ticket_is_valid(ticket) && (ticket & WAITS);
}

struct queue_place turn_queue_find_place(uint64_t bytes, const struct peer *const *peers,
                                         const struct sharer *sharers, size_t count)
{
    static struct contender contenders[1 + CLAIMS_MOST];
    static struct keyed order[1 + CLAIMS_MOST];
    const uint64_t now_ticks = clock_now_ns() / TICK_NS;
    size_t queued = 0;
    uint64_t room_bytes = bytes;
    for (size_t i = 0; i < count && peers[0]->ticket != 0; i++) {
        const uint64_t ticket = peers[i]->ticket;
        room_bytes = sub_u64(room_bytes, sharers[i].kept_bytes);
        if (i > 0 && !ticket_is_valid(ticket)) {
            room_bytes = sub_u64(room_bytes, sharers[i].elastic_bytes);
            continue;
        }
        /* A claim asks for half as much again as the process has, or else for the whole limit. */
        const uint64_t wanted_bytes = sub_u64(peers[i]->wanted_bytes, sharers[i].kept_bytes);
        contenders[queued++] = (struct contender){
            .process = (uint32_t)peers[i]->pid,
            .queued_ticks = ticks_since(now_ticks, ticket >> JOINED_SHIFT, JOINED_BITS),
            .wanted_bytes = peers[i]->wanted_bytes < bytes ? wanted_bytes / 3 * 2 : wanted_bytes,
            .pace = (uint32_t)LOW_BITS(ticket, PACE_BITS),
            .waits = (ticket & WAITS) != 0};
    }
    return queued > 0 ? turns_place(room_bytes, contenders, queued, order)
                      : (struct queue_place){0};
}

void turn_queue_publish(bool is_open, const struct queue_place *place)
{
    published.is_open = is_open;
    published.others_wait = place->others_wait;
    published.least_pace = place->least_pace;
    published.turn_ns = place->turn_ns;
    published.must_wait = place->must_wait;
}
