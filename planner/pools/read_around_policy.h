/*
 * Whether a region has read-around, with which one touch brings in a whole chunk. That is right for
 * a pass in order, and ruinous for a transposing copy. The pages that the program really uses can
 * be seen only while it is off, so now and then it is switched off as a probe.
 *
 * Where the page cache has only small pages, as on ext4 before Linux 6.16, a touch still reads the
 * chunk but maps only a little of it. Too many chunks in that state call for a probe at once.
 */
#ifndef SPILLWAY_PLANNER_READ_AROUND_POLICY_H
#define SPILLWAY_PLANNER_READ_AROUND_POLICY_H

#include "planner/paging/constants.h"
#include "planner/paging/window.h"

/* The state of one region. */
struct read_around {
    uint64_t arrived_bytes; /* since it was last switched on */
    uint64_t off_until_ns;
    uint64_t last_sparse_ns; /* when the program last took a few pages of a chunk; or 0 */
    uint32_t chunks;
    uint32_t open_chunks; /* begun since it was switched on, and still mostly unmapped */
    uint8_t back_off;     /* each probe that finds nothing doubles the bytes until the next */
    bool is_on;
};

/* A burst is a stretch of one chunk's growth with no pause in it. */
enum burst_kind { BURST_UNCLEAR, BURST_SCATTERED, BURST_PASS };

/* The state of one chunk. */
struct chunk_growth {
    uint64_t last_ns;     /* 0 if it never grew */
    uint32_t burst_bytes; /* that the program waited for */
    enum burst_kind burst;
};

/* The program has brought in more of one chunk. */
struct arrival {
    uint32_t grown_bytes;
    uint32_t faulted_bytes;  /* of those, what we had not read ahead */
    uint32_t resident_bytes; /* in the chunk, with those */
    uint32_t runs;           /* of neighbouring pages, among the resident ones */
    uint64_t now_ns;
    uint64_t spilled_bytes; /* these three are of the whole process */
    uint64_t backlog_bytes;
    struct window window;
};

enum read_around_verdict {
    READ_AROUND_STAYS_ON,
    READ_AROUND_STAYS_OFF,
    READ_AROUND_SEES_PASS, /* switch it on, if read_around_has_room() */
    READ_AROUND_BRAKES,    /* switch it off, so that page faults slow the program down */
    READ_AROUND_PROBES     /* switch it off, to see which pages come next */
};

enum read_around_verdict read_around_judge(struct read_around *region, struct chunk_growth *chunk,
                                           const struct arrival *arrival);

/* Whether a call that loads whole chunks may switch it on, with no harm to the program's loops. */
bool read_around_is_harmless(const struct read_around *region, uint64_t now_ns);

/* True if that changed anything. */
bool read_around_switch(struct read_around *region, bool on);

/* Whether the program is part of the way through this chunk. */
bool chunk_is_in_use(const struct chunk_growth *chunk, uint32_t resident_bytes, uint64_t now_ns);

/* Whether the window could keep that many chunks whole, and the one ahead of each. */
bool read_around_has_room(uint64_t chunks_in_use, const struct window *window);

#endif
