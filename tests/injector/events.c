#include "tests/injector/events.h"

#include <ctype.h>
#include <err.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EVENT_ROW(name, calls) {#name, calls},
static const struct {
    const char *name;
    uint64_t one_call_in;
} kinds[EVENT_COUNT] = {EVENTS(EVENT_ROW)};

static struct {
    _Atomic uint64_t position; /* in its random numbers */
    _Atomic uint64_t count;
    uint64_t one_chance_in; /* 0 if the call is spared */
} states[EVENT_COUNT];

static char heading[160];

/* SplitMix64's step. */
static uint64_t mixed(uint64_t value)
{
    value += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}

uint64_t seeded_hash(uint64_t key)
{
    const char *seed = getenv("INJECTOR_SEED");
    return mixed(mixed(seed ? strtoull(seed, NULL, 10) : 0) + key);
}

uint64_t event_below(enum event event, uint64_t bound)
{
    return mixed(states[event].position++) % bound;
}

static bool is_left_out(enum event event)
{
    const char *list = getenv("INJECTOR_WITHOUT");
    return list && strcasestr(list, kinds[event].name);
}

void events_begin(char precision, const char *routine, int64_t m, int64_t n, int64_t k)
{
    static const uint64_t rates[] = {1, 2, 2, 3, 4, 16};
    snprintf(heading, sizeof heading,
             "\"routine\": \"%c%s\", \"sizes\": [%" PRId64 ", %" PRId64 ", %" PRId64 "]", precision,
             routine, m, n, k);
    uint64_t key = seeded_hash(0);
    for (const char *letter = heading; *letter; letter++)
        key = mixed(key + (unsigned char)*letter);
    for (enum event event = 0; event < EVENT_COUNT; event++) {
        states[event].position = mixed(key + event);
        states[event].count = 0;
        const uint64_t calls = kinds[event].one_call_in;
        const bool open = calls > 0 && event_below(event, calls) == 0 && !is_left_out(event);
        states[event].one_chance_in =
            open ? rates[event_below(event, sizeof rates / sizeof *rates)] : 0;
    }
}

void events_end(void)
{
    const char *path = getenv("INJECTOR_REPORT");
    if (!path)
        return;
    FILE *report = fopen(path, "ae");
    if (!report)
        err(1, "%s", path);
    fprintf(report, "{%s, \"events\": {", heading);
    const char *separator = "";
    for (enum event event = 0; event < EVENT_COUNT; event++) {
        if (states[event].count == 0)
            continue;
        fprintf(report, "%s\"", separator);
        for (const char *letter = kinds[event].name; *letter; letter++)
            fputc(tolower((unsigned char)*letter), report);
        fprintf(report, "\": %" PRIu64, atomic_load(&states[event].count));
        separator = ", ";
    }
    fputs("}}\n", report);
    if (fclose(report) != 0)
        err(1, "%s", path);
}

bool event_is_due(enum event event)
{
    return states[event].one_chance_in > 0 && event_below(event, states[event].one_chance_in) == 0;
}

void event_count(enum event event)
{
    states[event].count++;
}

bool event_has_happened(enum event event)
{
    return states[event].count > 0;
}

bool event_strikes(enum event event)
{
    const bool due = event_is_due(event);
    if (due)
        event_count(event);
    return due;
}
