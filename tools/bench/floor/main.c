/*
 * replay TRACE [ROOM]
 *
 * Prints a trace's unit and its peak. Given the memory that its units may fill, such as 320M, it
 * also prints what Belady's rule and LRU would read and write. All figures are in bytes.
 */
#include "config/config.h"
#include "tools/bench/floor/trace.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>

static void print_traffic(const char *rule, struct trace_traffic traffic, uint64_t unit_bytes)
{
    printf("%s_read %" PRIu64 "\n", rule, traffic.reads * unit_bytes);
    printf("%s_written %" PRIu64 "\n", rule, traffic.writes * unit_bytes);
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 3)
        errx(2, "usage: replay TRACE [ROOM]");
    struct trace trace;
    if (!trace_load(argv[1], &trace))
        err(1, "%s can't be read as a trace", argv[1]);
    uint64_t room_bytes = 0;
    if (argc == 3 &&
        (size_parse(argv[2], &room_bytes) != NUMBER_OK || room_bytes < trace.unit_bytes))
        errx(2, "the room must be a size of at least one unit, %" PRIu32 " bytes",
             trace.unit_bytes);

    printf("unit %" PRIu32 "\n", trace.unit_bytes);
    printf("peak %" PRIu64 "\n", trace_peak_units(&trace) * trace.unit_bytes);
    if (room_bytes) {
        const uint64_t room_units = room_bytes / trace.unit_bytes;
        print_traffic("belady", trace_replay_belady(&trace, room_units), trace.unit_bytes);
        print_traffic("lru", trace_replay_lru(&trace, room_units), trace.unit_bytes);
    }
    trace_unload(&trace);
    return 0;
}
