/* The records of one run: a record for each of its processes. */
#ifndef SPILLWAY_REPORT_RUN_RECORDS_H
#define SPILLWAY_REPORT_RUN_RECORDS_H

#include "tools/report/reader.h"

/* Starts as all zeroes. Kept in order of rank, and then of start. */
struct run {
    struct record **records;
    size_t count;
};

/*
 * Adds a record with those that stepped aside for it (PATH.PID), or all the records in a folder.
 * False, with a complaint, if that is none.
 */
bool run_add_path(struct run *run, const char *path, struct complaint *complaint);

/* The same for each path, with a message for each that fails. False if any did. */
bool run_add_paths(struct run *run, char *const *paths, size_t count);

/* Takes over the record, unless the run has it already. */
void run_add(struct run *run, struct record *record);

/* The process to talk about: one that was killed, if any, and else the largest. */
struct record *run_main_record(const struct run *run);

/* Shells and helpers are left out of a run that has anything better. */
bool run_shows(const struct run *run, const struct record *record);
size_t run_shown_count(const struct run *run);

/* The totals of one routine over all processes, or of one of its shapes. */
struct work_row {
    const char *routine;
    bool is_shape;
    struct stored_tally tally;
};

/* Routines by falling time, each followed by its shapes in the same order. The caller frees it. */
struct work_row *run_work(const struct run *run, size_t *count);
const struct work_row *work_find(const struct work_row *rows, size_t count,
                                 const struct work_row *like);

uint64_t run_start_unix_ns(const struct run *run);

void run_free(struct run *run);

#endif
