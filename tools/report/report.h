/*
 * Reads records after or during a run, and turns them into reports. It runs in the command and
 * never in a job's process. The caller owns each record and run, and frees it.
 */
#ifndef SPILLWAY_REPORT_REPORT_H
#define SPILLWAY_REPORT_REPORT_H

#include "shim/os/proc/proc.h"
#include "shim/record/summary/summary.h"

#include <stdio.h>
#include <sys/types.h>

/* ---- reader.c ---- */
/* Reads a record file into a private copy, checked so that all of format.h is safe on it. */

struct record {
    char *path;
    struct record_base *base;
    struct stored_ring *rings[RECORD_RINGS];
    struct contents contents; /* added up, so its `totals.shapes` has the shapes of its calls */
    bool is_live;             /* its process is still running */
    bool was_replaced;        /* by an exec, as another record of the run shows */
    const char *damage;       /* why the record is partial, or NULL */
    const char *naming_note;  /* from names_find(): why some sites have no source line, or NULL */
};

/* NULL, and a whole sentence with the fix, if nothing can be made of the file. */
struct record *record_read(const char *path, struct complaint *complaint);

void record_free(struct record *record);

/* Writes back a part of `record->base`, as far as the file has it. Returns 0 or an errno value. */
int record_write_back(const struct record *record, const void *part, size_t bytes);

/* The command can't go on without memory, so each ends it instead of failing. */
void *must_allocate(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
void *must_grow(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
char *must_copy(const char *text) __attribute__((returns_nonnull));

/* ---- run_records.c ---- */
/* The records of one run: a record for each of its processes. */

/* Starts as all zeroes. Kept in order of rank, and then of start. */
struct run {
    struct record **records;
    size_t count;
    pid_t chosen_pid; /* the process that the user has asked about, or 0 */
};

/*
 * Adds a record with those that stepped aside for it (PATH.PID), or all the records in a folder.
 * False, with a complaint, if that is none.
 */
bool run_add_path(struct run *run, const char *path, struct complaint *complaint);

/* The same for each path, with a message for each that fails. False if any did. */
bool run_add_paths(struct run *run, char *const *paths, size_t count);

/* The process to talk about: the chosen one, or else one that was killed, or else the largest. */
struct record *run_main_record(const struct run *run);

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

void run_free(struct run *run);

/* ---- closing_words.c ---- */

enum remains { REMAINS_DEALT_WITH, REMAINS_IN_USE, REMAINS_NOT_KEPT };

/*
 * For the folder of a run that was killed: keeps its records, if its job has ended badly.
 * It `may_wait` for processes that are still dying.
 */
enum remains remains_keep(const char *folder, bool may_wait);

/* ---- ending.c ---- */

/* False once it has gone, or only waits to be collected. */
bool process_is_alive(pid_t pid, struct task_stat *stat);

/* ---- kept_runs.c ---- */
/* Copies of the records of the user's last few runs that ended badly. */

/* Fills an empty run with the latest of this host. False if there is none. */
bool run_add_last(struct run *run);

/* Removes a folder that holds only files. It takes over `fd`, which is that folder or -1. */
void folder_remove(const char *path, int fd);

/* ---- diff.c ---- */
/* Two runs side by side. */

void diff_write_text(struct output *out, const struct run runs[2]);
void diff_write_json(struct output *out, const struct run runs[2]);

/* ---- recommendation.c ---- */

/* What to advise and estimate for. Each is UNBOUNDED unless the user asks about another. */
struct what_if {
    uint64_t limit_bytes;
    uint64_t disk_bytes_per_second;
};

#define AS_IT_RAN ((struct what_if){UNBOUNDED, UNBOUNDED})

/* ---- exports ---- */
/* The report for other programs. Every record needs names_find() first. */

/* The shape of the JSON stats, with what only a reader can know added to each process. */
void report_write_json(struct output *out, const struct run *run, struct what_if what_if);

/* One page that needs no other file. */
void report_write_html(struct output *out, const struct run *run, struct what_if what_if);

/* Chrome's trace event format, which Perfetto opens. */
void report_write_trace(struct output *out, const struct run *run, struct what_if what_if);

/* ---- follow.c ---- */
/* What `spillway run` says while its program runs, and when it ends. */

/*
 * Before the program starts, and after the job is marked. `pattern` is the record's name as the
 * program will see it, {pid} and all, or "" if there is none. A temporary one is never named.
 * `folder` is the run's own, or "", and has to last until the end.
 */
struct follow *follow_begin(const char *pattern, bool is_temporary, const char *folder);

/* A few times a second, if stderr is a terminal: shows how far a long blocked call has come. */
void follow_tick(void *follow);

/* Clears the progress line, gives the job's summary or its verdict, and frees `follow`. */
void follow_end(struct follow *follow, pid_t child, int wait_status);

/* ---- measures.c ---- */
/* The figures by which two runs are compared. */

enum measure {
    MEASURE_SECONDS,
    MEASURE_BLAS_SECONDS,
    MEASURE_GIGAFLOPS,
    MEASURE_PAUSED_SECONDS,
    MEASURE_PAUSES, /* from here on, whole numbers */
    MEASURE_PEAK_RSS,
    MEASURE_PEAK_SPILLED,
    MEASURE_PEAK_SWAPPED,
    MEASURE_READ,
    MEASURE_WRITTEN,
    MEASURE_COUNT
};

struct measures {
    double values[MEASURE_COUNT];
};

struct measures measures_of(const struct run *run);

extern const struct measure_name {
    const char *key, *words;
} measure_names[MEASURE_COUNT];

struct short_text measure_text(enum measure measure, double value);
void measure_put(struct json *json, const char *key, enum measure measure, double value);

/* "+12.5%", "3.2x" or "same". */
struct short_text change_text(double a, double b);

/* The mean of a sample, and the variance of its values. */
struct spread {
    double mean, variance;
    size_t count;
};

struct spread spread_of(const double *values, size_t count);

/* Half the width of Welch's 95% interval for the difference of the means. Needs two of each. */
double noise_between(struct spread a, struct spread b);

/* ---- names.c ---- */
/* Gives a record's sites their functions, files and lines. */

/* A brief name ends after the first few callers. */
enum naming { NAMING_FULL, NAMING_BRIEF };

/* Sets `record->naming_note`. From here on, each site is named when it is first shown. */
void names_find(struct record *record, enum naming naming);

/* ---- outputs.c ---- */
/* What the runs of a comparison printed, and whether it was the same. */

/* Starts as all zeroes. */
struct outputs {
    FILE *first[2]; /* of each side */
    bool varies[2]; /* a later run of that side printed something else */
};

/* Takes over a file that holds one run's output. */
void outputs_add(struct outputs *outputs, size_t side, FILE *printed);

/* Both sides must have had a run. */
void outputs_write_text(struct output *out, const struct outputs *outputs);
void outputs_put(struct json *json, const struct outputs *outputs);

/* ---- verdict.c and report_text.c ---- */
/* The report in words. Every record given here needs names_find() first. */

/* The verdict on the run's main process, and then the rest. */
void report_write_text(struct output *out, const struct run *run, struct what_if what_if);

/* What the sites of some records hold, merged by source line, largest first. */
void records_write_holders(struct output *out, struct record *const *records, size_t count,
                           enum moment moment, size_t most);

/* A table with a line for each process, up to `most` that ended well. */
void processes_write(struct output *out, const struct run *run, enum moment moment, size_t most);

/* A line for each thread with a call in flight. */
void flights_write(struct output *out, const struct record *record, size_t most);

#endif
