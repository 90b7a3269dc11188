/* The report in words. Every record given here needs names_find() first. */
#ifndef SPILLWAY_REPORT_VERDICT_H
#define SPILLWAY_REPORT_VERDICT_H

#include "shim/record/summary/account.h"
#include "shim/record/summary/output.h"
#include "tools/report/recommendation.h"
#include "tools/report/run_records.h"

/* How it ended, what held the memory, what was in flight and what to do next. */
void verdict_write(struct output *out, const struct record *record, struct what_if what_if);

/* The verdict on the run's main process, and then the rest. */
void report_write_text(struct output *out, const struct run *run, struct what_if what_if);

/* What the sites of some records hold, merged by source line, largest first. */
void records_write_holders(struct output *out, struct record *const *records, size_t count,
                           enum moment moment, size_t most);

/* For a run of several processes: their peak together, and what to do about it. */
void job_write(struct output *out, const struct run *run);

/* A table with a line for each process, up to `most` that ended well. */
void processes_write(struct output *out, const struct run *run, enum moment moment, size_t most);

/* The first column of a table of work: a routine, or one of its shapes. */
void work_label_write(struct output *out, const struct work_row *row);

struct blas_text {
    char text[400];
};

struct blas_text blas_words(const struct stored_blas *blas);

/* Part of a line: "dgemm 8000x8000x8000, 12.1 s in, 40% done, about 18.2 s left". */
void flight_write(struct output *out, const struct record *record, const struct stored_ring *ring);

/* UNBOUNDED until the call in flight has made some progress. */
uint64_t flight_left_ns(const struct record *record, const struct stored_ring *ring);

/* A line for each thread with a call in flight. */
void flights_write(struct output *out, const struct record *record, size_t most);

#endif
