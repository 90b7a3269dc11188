/*
 * What to do next, as far as a process can say at its own exit. Nothing here allocates.
 * tools/report/recommendation.h amends it for a process that was killed, or is still running.
 */
#ifndef SPILLWAY_RECORD_FORMAT_ADVICE_H
#define SPILLWAY_RECORD_FORMAT_ADVICE_H

#include "shim/record/summary/diagnosis.h"

/* In the order in which they are said. */
enum topic {
    TOPIC_CAUSE,
    TOPIC_NEED,
    TOPIC_CANNOT_SPILL,
    TOPIC_LIMIT,
    TOPIC_OTHER_CAUSE,
    TOPIC_ADDRESS_LIMIT,
    TOPIC_TIME,
    TOPIC_COUNT
};

struct advice {
    struct diagnosis diagnosis;
    uint64_t need_bytes;         /* with everything in memory */
    uint64_t fixed_bytes;        /* of that, what is not in large allocations */
    uint64_t limit_to_fit_bytes; /* the least under which Spillway spills nothing */
    uint64_t limit_bytes;        /* the one that the rest is about */
    bool must_spill;
    uint64_t disk_bytes;
    char sentences[TOPIC_COUNT][256]; /* empty where there is nothing to say */
};

/* `other_limit_bytes` is a limit that the user asks about, or UNBOUNDED. */
void advise(struct advice *advice, const struct contents *contents, bool may_have_failed,
            uint64_t other_limit_bytes);

/* Replaces what was said on that topic. */
void advice_say(struct advice *advice, enum topic topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Adds the flag that sets such a limit, and what else would have to give way to it. */
void advice_add_limit(struct text *text, const struct record_base *base, uint64_t bytes);

/* Whether the program could be swapped if it ran again under that limit. */
bool base_can_swap(const struct record_base *base, uint64_t limit_bytes);

/* What a limit leaves for a program's own data. */
static inline uint64_t room_under(uint64_t limit_bytes)
{
    return limit_bytes - limit_bytes / 8;
}

/* For the process itself to say while it runs. */
void advice_warn_of_thrashing(struct text *text, const struct record_base *base);

#endif
