/* What the files of tools/report share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_REPORT_INTERNAL_H
#define SPILLWAY_REPORT_INTERNAL_H

#include "tools/report/report.h"

/* ---- reader.c ---- */

/* As record_read(), for an open file, which stays open. */
struct record *record_read_from(int fd, const char *path, struct complaint *complaint);

/* For qsort() and tsearch(), on structs that begin with a uint64_t. */
static inline int by_first_number(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* ---- checks.c ---- */
/* Makes a record's copy safe to use: ends its texts, bounds its counts, drops what is damaged. */

/* Each sets `record->damage` if it has to change anything. The base comes first. */
void check_base(struct record *record);
void check_ring(struct record *record, struct stored_ring *ring);

/* ---- run_records.c ---- */

/* Takes over the record, unless the run has it already. */
void run_add(struct run *run, struct record *record);

/* Shells and helpers are left out of a run that has anything better. */
bool run_shows(const struct run *run, const struct record *record);
size_t run_shown_count(const struct run *run);

uint64_t run_start_unix_ns(const struct run *run);

/* ---- closing_words.c ---- */
/* What `spillway run` says at the end: one summary for the whole job, or the verdict on a kill. */

struct run_end {
    const char *folder; /* with the processes' notes; "" if there is none */
    bool is_temporary;  /* the records are about to go */
    pid_t child;
    int wait_status;
};

/* Adds the records that the notes name, and stores in each record how its process ended. */
void closing_words_write(struct run *run, const struct run_end *end);

/* ---- debug_info.c ---- */
/* What a module's own file says about an address, through libdw. */

enum { MOST_INLINED = 32 };

enum binary_state { BINARY_SAME, BINARY_MISSING, BINARY_REBUILT };

/* Open files, and the texts that they gave, last as long as the command. */
struct debug_info *debug_info_of(const struct stored_module *module);
enum binary_state debug_info_state(const struct debug_info *info);

/*
 * Spells out `frame`, innermost inlined call first, and gives the number of places: at least one.
 * A file that is not the one that ran adds nothing to the frame.
 */
size_t debug_info_places(struct debug_info *info, struct place frame,
                         struct place places[MOST_INLINED]);

/* "static arrays: grid, work", with the largest of the module's variables. */
const char *debug_info_static_arrays(struct debug_info *info);

/* A symbol as its author wrote it. */
const char *readable_name(const char *symbol);

/* From the symbols alone, which is quicker. Empty if it is not known. */
const char *debug_info_function(struct debug_info *info, uint64_t offset);

/* ---- differences.c ---- */
/* What differed in how two processes were started. */

struct difference {
    const char *kind; /* "process", "option" or "variable" */
    char *name;
    char *values[2]; /* NULL where unset; "(not recorded)" for a variable that may be private */
};

struct differences {
    struct difference *all;
    size_t count;
};

struct differences differences_between(const struct record_base *a, const struct record_base *b);
void differences_free(struct differences *differences);

/* ---- ending.c ---- */
/* How a process ended, and what the evidence says of the cause. */

enum ending_kind {
    ENDING_RUNNING,
    ENDING_EXITED,
    ENDING_REPLACED,
    ENDING_SIGNALLED, /* `spillway run` saw the signal */
    ENDING_VANISHED   /* it is gone, and never reached exit() */
};

enum memory_kill {
    MEMORY_KILL_UNKNOWN,
    MEMORY_KILL_NO,
    MEMORY_KILL_POSSIBLE, /* its cgroup has counted a kill, but perhaps a later one */
    MEMORY_KILL_YES
};

struct ending {
    enum ending_kind kind;
    enum memory_kill memory_kill;
    char words[96];     /* "was killed for memory" */
    char evidence[256]; /* a sentence, or empty */
    int signal;         /* 0 if there was none, or it is unknown */
};

struct ending ending_of(const struct record *record);
bool ending_is_abrupt(const struct record *record);

/* True if it was sent a signal that asks it to end, as a pool of workers does to its own. */
bool ending_was_asked_for(const struct record *record);

/* Keeps the cgroup's count in the file, since the cgroup may soon go. `signal` is 0 if unknown. */
void ending_store_exit_info(struct record *record, int signal);

/* After a job has failed: waits for those of its processes that are about to end. True if any did.
 */
bool endings_await(const struct run *run, int wait_status);

/* ---- kept_runs.c ---- */

/* `chief` is the record of the process that ended badly. False if it could not be kept. */
bool kept_runs_add(const struct run *run, const struct record *chief);

/* ---- estimate.c ---- */
/* How long a finished run would take under another limit. */

struct run_estimate {
    uint64_t elapsed_ns;
    uint64_t disk_bytes_per_second; /* that it rests on */
};

/*
 * The model covers the calls that it can block, and one pass of the program's own over its data.
 * False if the run may have made many more passes than that.
 */
bool estimate_applies(const struct record *record);

/* `fixed_bytes` is what can't spill. With a disk of UNBOUNDED, it is the default machine's. */
struct run_estimate estimate_run(const struct record *record, uint64_t limit_bytes,
                                 uint64_t fixed_bytes, uint64_t disk_bytes_per_second);

/* ---- recommendation.c ---- */
/* The advice, with what only a reader can add: how it ended, and its time under a limit. */

struct recommendation {
    struct advice advice;
    const char *kind;      /* the chief trouble, as JSON has it: "refused" and so on, or "fine" */
    uint64_t estimated_ns; /* the run time under the advice's limit, or UNBOUNDED */
};

struct recommendation recommendation_for(const struct record *record, struct what_if what_if);

/* ---- job_memory.c ---- */
/* The memory of all of a run's processes together, moment by moment. */

struct job_sample {
    uint64_t time_ns;   /* since the first process started */
    uint64_t rss_bytes; /* with shared pages counted once */
    uint64_t spilled_bytes;
};

struct job_memory {
    uint64_t start_unix_ns;
    size_t process_count; /* without shells and helpers */
    struct job_sample peak;
    struct job_sample *samples; /* the caller frees them */
    size_t sample_count;
};

struct job_memory job_memory_of(const struct run *run);

/* Adds a sentence, after a space, if the processes passed a limit together that each had alone. */
void job_add_advice(struct text *text, const struct run *run, const struct job_memory *job);

/* ---- site_changes.c ---- */
/* The sites that held more or less in one run than in another, each process at its own peak. */

struct site_change {
    struct holder holder; /* that names it, from the second run if that has it */
    uint64_t bytes[2];
    bool is_estimate;
};

/* Those that grew most come first. The caller frees them. */
struct site_change *site_changes_between(const struct run runs[2], size_t *count);

/* ---- span_index.c ---- */
/* Finds which of many ranges of addresses has an address. They may overlap. */

struct indexed_span {
    uint64_t start, end;
    uint64_t item; /* the caller's. Of two spans with one start, the lower item is found */
};

/* Starts as all zeroes. */
struct span_index {
    struct indexed_span *spans;
    size_t count, capacity;
    unsigned searches;
    uint64_t *reach; /* once the spans are sorted, the highest end so far at each */
};

/* Only before the first search. */
void span_index_add(struct span_index *index, struct indexed_span span);

/* The span that starts nearest below the address, of those that have it; or NULL. */
const struct indexed_span *span_index_find(struct span_index *index, uint64_t address);

/* ---- verdict.c and report_text.c ---- */
/* Every record given here needs names_find() first. */

/* How it ended, what held the memory, what was in flight and what to do next. */
void verdict_write(struct output *out, const struct record *record, struct what_if what_if);

/* For a run of several processes: their peak together, and what to do about it. */
void job_write(struct output *out, const struct run *run);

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

#endif
