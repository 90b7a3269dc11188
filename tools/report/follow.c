#include "tools/report/internal.h"

#include "shim/record/record.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONG_CALL_NS (2 * SECOND_NS)
#define SEARCH_PERIOD_NS SECOND_NS
#define ERASE_TO_END "\033[K"

struct follow {
    char *wildcards; /* NULL if there is no record */
    bool is_temporary;
    const char *folder;
    uint64_t start_unix_ns;
    uint64_t next_search_ns;
    char *shown_path; /* of the record whose call is on the screen */
};

static char *wildcards_for(const char *pattern)
{
    char *wildcards = must_allocate(2 * strlen(pattern) + 2, 1);
    char *end = wildcards;
    for (const char *at = pattern; *at; at++) {
        const char *close = *at == '{' ? strchr(at, '}') : NULL;
        if (strchr("*?[\\", *at))
            *end++ = '\\';
        *end++ = (char)(close ? '*' : *at);
        at = close ? close : at;
    }
    *end = '*'; /* for those that step aside */
    return wildcards;
}

struct follow *follow_begin(const char *pattern, bool is_temporary, const char *folder)
{
    struct follow *follow = must_allocate(1, sizeof *follow);
    follow->wildcards = pattern[0] ? wildcards_for(pattern) : NULL;
    follow->is_temporary = is_temporary;
    follow->folder = folder;
    follow->start_unix_ns = unix_now_ns();
    follow->next_search_ns = clock_now_ns() + LONG_CALL_NS;
    return follow;
}

static bool is_of_this_run(const struct follow *follow, const struct stored_process *process)
{
    const char *job = variable_get(VARIABLE_JOB);
    char boot_id[sizeof process->boot_id];
    read_boot_id(boot_id);
    return process->start_unix_ns >= follow->start_unix_ns &&
           strcmp(boot_id, process->boot_id) == 0 && (!job || strcmp(job, process->job) == 0);
}

static struct run find_records(const struct follow *follow)
{
    struct run run = {0};
    glob_t found = {0};
    if (follow->wildcards)
        glob(follow->wildcards, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat status;
        /* A folder may hold many earlier runs' records. File servers' clocks may be off. */
        if (stat(found.gl_pathv[i], &status) != 0 ||
            (uint64_t)status.st_mtime + 3600 < follow->start_unix_ns / SECOND_NS)
            continue;
        struct record *record = record_read(found.gl_pathv[i], &(struct complaint){""});
        if (record && is_of_this_run(follow, &record->base->process))
            run_add(&run, record);
        else
            record_free(record);
    }
    globfree(&found);
    return run;
}

/* The line goes just before the call ends, so that the program's next output finds a clean one. */
static const struct stored_ring *long_call_in(const struct record *record)
{
    for (uint32_t i = 0; record->is_live && i < record->contents.ring_count; i++) {
        const struct stored_ring *ring = record->rings[i];
        const uint64_t left_ns = flight_left_ns(record, ring);
        if (left_ns != UNBOUNDED && left_ns > SECOND_NS / 2 &&
            record->base->latest.time_ns >= add_u64(ring_in_flight(ring)->start_ns, LONG_CALL_NS))
            return ring;
    }
    return NULL;
}

static void clear_line(struct follow *follow)
{
    if (follow->shown_path)
        message_write(ERASE_TO_END, strlen(ERASE_TO_END));
    free(follow->shown_path);
    follow->shown_path = NULL;
}

static bool show_progress(struct follow *follow, const struct record *record)
{
    const struct stored_ring *ring = long_call_in(record);
    if (!ring)
        return false;
    struct output out = {.fd = STDERR_FILENO};
    struct winsize terminal = {0};
    output_add(&out, "\rspillway: ");
    flight_write(&out, record, ring);
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0)
        out.length = min_u64(out.length, terminal.ws_col);
    output_add(&out, ERASE_TO_END "\r");
    output_flush(&out);
    if (!follow->shown_path)
        follow->shown_path = must_copy(record->path);
    return true;
}

void follow_tick(void *context)
{
    struct follow *follow = context;
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return;
    if (follow->shown_path) {
        struct record *record = record_read(follow->shown_path, &(struct complaint){""});
        if (!record || !show_progress(follow, record))
            clear_line(follow);
        record_free(record);
    } else if (clock_now_ns() >= follow->next_search_ns) {
        const uint64_t start_ns = clock_now_ns();
        struct run run = find_records(follow);
        for (size_t i = 0; i < run.count && !follow->shown_path; i++)
            show_progress(follow, run.records[i]);
        run_free(&run);
        /* However many records there are, searching takes at most a hundredth of a core. */
        follow->next_search_ns =
            start_ns + max_u64(SEARCH_PERIOD_NS, 100 * (clock_now_ns() - start_ns));
    }
}

void follow_end(struct follow *follow, pid_t child, int wait_status)
{
    clear_line(follow);
    struct run run = find_records(follow);
    if (endings_await(&run, wait_status)) {
        run_free(&run);
        run = find_records(follow);
    }
    closing_words_write(
        &run, &(struct run_end){follow->folder, follow->is_temporary, child, wait_status});
    run_free(&run);
    free(follow->wildcards);
    free(follow);
}
