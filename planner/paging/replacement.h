/*
 * The replacement policy: which unit of memory leaves next. The pools and the swap both use it.
 *
 * The best choice is the unit that will be needed last. We can't see a use of a resident page, but
 * we do see pages arrive, so each unit has a *distance*, which is a guess at how long it will stay
 * unused. The unit with the greatest distance leaves. Time is counted in bytes that have arrived.
 *
 * 1. A unit that has come back from the disk is *due* again after the same gap as between its last
 *    two arrivals. In a loop over more than fits, that evicts what the loop has just finished with,
 *    and the rest of memory stays for the next lap.
 * 2. Any other unit is *idle*, as far as we know, and is expected to stay so for as long again as
 *    it has been. That lets cold data go. The more of the idle units that left have come back, the
 *    less we believe this, and it counts for less still in a unit that came straight back.
 * 3. A unit that has never left, or that came straight back, probably has to be written first. So
 *    it counts as half as far.
 * 4. A unit that has only just arrived is *sheltered*, since the program is still working on it.
 */
#ifndef SPILLWAY_PLANNER_REPLACEMENT_H
#define SPILLWAY_PLANNER_REPLACEMENT_H

#include <stdbool.h>
#include <stdint.h>

/* What is known of one unit. All zeroes is a unit that holds nothing yet. */
struct history {
    uint64_t arrival_time;  /* of its latest pages, or of the latest use that we saw */
    uint64_t eviction_time; /* 0 if it has never left */
    uint64_t gap;           /* between its last two arrivals, or 0 if that predicts nothing */
    uint32_t evicted_bytes; /* 0 unless it is out */
    uint8_t heat;           /* how many times in a row it came straight back */
    bool left_idle;
};

/* It starts as all zeroes but for the first two fields, which the owner keeps up to date. */
struct replacement {
    uint64_t room_bytes; /* for all resident units */
    uint64_t unit_bytes;
    uint64_t time;
    uint64_t returned_bytes; /* all that ever came back */
    uint64_t thrashed_bytes; /* of those, what came straight back */
    uint64_t last_gap;       /* of the latest unit that came back, but not straight back */
    /* These fade with time. */
    double idle_pending_bytes; /* they have left too lately to have come back yet */
    double idle_evicted_bytes; /* what is no longer pending */
    double idle_returned_bytes;
    double shelter_time;
};

/* Pages have arrived in a unit. */
void replacement_note_arrival(struct replacement *policy, struct history *unit, uint64_t bytes);

/* A call has used a resident unit. */
void replacement_note_use(const struct replacement *policy, struct history *unit);

/* A unit has left, and it held this much. */
void replacement_note_eviction(struct replacement *policy, struct history *unit, uint32_t bytes);

/* It is below REPLACEMENT_FARTHEST. Only a sheltered unit's is below REPLACEMENT_UNSHELTERED. */
uint64_t replacement_distance(const struct replacement *policy, const struct history *unit);

#define REPLACEMENT_UNSHELTERED (UINT64_C(1) << 10)
#define REPLACEMENT_FARTHEST (UINT64_C(1) << 60)

#endif
