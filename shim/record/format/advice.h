/* What to do next, given the diagnosis. Nothing here allocates. */
#ifndef SPILLWAY_RECORD_FORMAT_ADVICE_H
#define SPILLWAY_RECORD_FORMAT_ADVICE_H

#include "shim/record/format/diagnosis.h"

enum { MOST_SENTENCES = 6 };

struct advice {
    struct diagnosis diagnosis;
    uint64_t need_bytes;         /* with everything in memory */
    uint64_t fixed_bytes;        /* of that, what is not in large allocations */
    uint64_t limit_to_fit_bytes; /* the least under which Spillway spills nothing */
    uint64_t limit_bytes;        /* the one that the rest is about */
    uint64_t disk_bytes;
    uint64_t estimated_ns; /* the run time there, or UNBOUNDED */
    char sentences[MOST_SENTENCES][256];
    size_t sentence_count;
};

/* `other_limit_bytes` is a limit that the user asks about, or UNBOUNDED. */
void advise(struct advice *advice, const struct contents *contents, struct fate fate,
            uint64_t other_limit_bytes);

void advice_say(struct advice *advice, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Whether the program could be swapped if it ran again under that limit. */
bool base_can_swap(const struct record_base *base, uint64_t limit_bytes);

/* The least limit, rounded up, under which a job like this one keeps that much in memory. */
uint64_t base_limit_to_fit(const struct record_base *base, uint64_t need_bytes);

/* What a limit leaves for a program's own data. */
static inline uint64_t room_under(uint64_t limit_bytes)
{
    return limit_bytes - limit_bytes / 8;
}

/* For the process itself to say while it runs. */
void advice_warn_of_thrashing(struct text *text, const struct record_base *base);

#endif
