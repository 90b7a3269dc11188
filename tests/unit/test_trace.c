#include "tools/bench/floor/trace.h"

#include "tests/unit/seeded.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_EVENTS = 32 };

/* In `text`, "a" reads unit 0, "A" writes it, and "-a" frees it. The events last until next time.
 */
static struct trace spelled(const char *text)
{
    static uint32_t events[MOST_EVENTS];
    struct trace trace = {.unit_bytes = 4096, .unit_count = 'z' - 'a' + 1, .events = events};
    for (; *text; text++) {
        assert_true(trace.event_count < MOST_EVENTS);
        if (*text == '-')
            events[trace.event_count++] = TRACE_EVENT(TRACE_FREE, *++text - 'a');
        else if (*text >= 'a')
            events[trace.event_count++] = TRACE_EVENT(TRACE_READ, *text - 'a');
        else
            events[trace.event_count++] = TRACE_EVENT(TRACE_WRITE, *text - 'A');
    }
    return trace;
}

static void replays_match_the_worked_examples(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t room, peak;
        struct trace_traffic belady, lru;
    } examples[] = {
        {"", 1, 0, {0, 0}, {0, 0}},
        /* What fits costs nothing. */
        {"ABCabcABC", 3, 3, {0, 0}, {0, 0}},
        /* LRU misses all of a sweep. Belady's rule evicts b, a, c and then a clean unit. */
        {"ABCabcabc", 2, 3, {3, 3}, {6, 3}},
        /* A hit keeps a from LRU, so only b and c are written. */
        {"ABaCaDa", 2, 4, {0, 2}, {0, 2}},
        /* A unit is written again only if it has changed. */
        {"ABabab", 1, 2, {4, 2}, {4, 2}},
        {"ABAbab", 1, 2, {4, 3}, {4, 3}},
        /* Zeroes that were only read are neither written nor read back. */
        {"abab", 1, 0, {0, 0}, {0, 0}},
        /* A free makes room, and forgets the copy on the disk. */
        {"AB-bCa", 2, 2, {0, 0}, {0, 0}},
        {"AB-a-bA", 1, 2, {0, 1}, {0, 1}},
        /* Evicting a once leaves room for every temporary. */
        {"ABC-b-cDE-d-ea", 2, 3, {1, 1}, {1, 1}},
    };
    for (size_t i = 0; i < sizeof examples / sizeof *examples; i++) {
        const struct trace trace = spelled(examples[i].text);
        const struct trace_traffic belady = trace_replay_belady(&trace, examples[i].room);
        const struct trace_traffic lru = trace_replay_lru(&trace, examples[i].room);
        assert_int_equal(trace_peak_units(&trace), examples[i].peak);
        assert_int_equal(belady.reads, examples[i].belady.reads);
        assert_int_equal(belady.writes, examples[i].belady.writes);
        assert_int_equal(lru.reads, examples[i].lru.reads);
        assert_int_equal(lru.writes, examples[i].lru.writes);
    }
}

/* Gives 0, or the error. */
static int load_bytes(const uint32_t *words, size_t bytes, struct trace *trace)
{
    char path[64];
    FILE *file = tmpfile();
    assert_non_null(file);
    assert_int_equal(write(fileno(file), words, bytes), bytes);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    const int error = trace_load(path, trace) ? 0 : errno;
    fclose(file);
    return error;
}

static void only_a_whole_trace_loads(void **state)
{
    (void)state;
    const uint32_t good[] = {TRACE_MAGIC, 8192, TRACE_EVENT(TRACE_WRITE, 6),
                             TRACE_EVENT(TRACE_FREE, 2)};
    struct trace trace;
    assert_int_equal(load_bytes(good, sizeof good, &trace), 0);
    assert_int_equal(trace.unit_bytes, 8192);
    assert_int_equal(trace.unit_count, 7);
    assert_int_equal(trace.event_count, 2);
    assert_memory_equal(trace.events, good + 2, 2 * sizeof *good);
    trace_unload(&trace);

    assert_int_equal(load_bytes(good, sizeof good - 1, &trace), EINVAL);
    assert_int_equal(load_bytes(good, sizeof *good, &trace), EINVAL);
    const uint32_t bad[][3] = {{1, 8192, 0}, {TRACE_MAGIC, 0, 0}, {TRACE_MAGIC, 8192, 3}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_int_equal(load_bytes(bad[i], sizeof bad[i], &trace), EINVAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replays_match_the_worked_examples),
        cmocka_unit_test(only_a_whole_trace_loads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
