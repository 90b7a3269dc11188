/* The stats in words, on one screen. */
#ifndef SPILLWAY_RECORD_FORMAT_SUMMARY_H
#define SPILLWAY_RECORD_FORMAT_SUMMARY_H

#include "shim/record/summary/advice.h"
#include "shim/record/summary/output.h"

void summary_write(struct output *out, const struct contents *contents);
void summary_more(struct output *out, const char *record_path);

/* The parts that the report shares. Each is whole lines, unless it says otherwise. */

enum { LABEL_COLUMNS = 12, LINE_COLUMNS = 96 };

/* The text is broken at spaces. An empty one writes nothing. */
void summary_paragraph(struct output *out, const char *label, const char *text);

/* Part of a line: "./solver 5000 (pid 4121, rank 3)". */
void summary_who(struct output *out, const struct record_base *base);

/* Part of a line: "peak 251.0 MiB of 256.0 MiB (SPILLWAY_LIMIT)". */
void summary_peak(struct output *out, const struct record_base *base);

/* Time and speed by routine, for the `most` that took longest; then traffic and warnings. */
void summary_work(struct output *out, const struct contents *contents, unsigned most);

/* One routine's line of that. */
void summary_routine(struct output *out, const char *name, const struct stored_tally *tally);

/* What was allocated and never used, if that is much. */
void summary_untouched(struct output *out, const struct record_base *base);

/* The evidence for what was wrong, and the next step. */
void summary_advice(struct output *out, const struct advice *advice);

/* Why the process could not be paused, if it needed to be. */
void summary_obstacle(struct output *out, const struct record_base *base);

/* 0 if no time was measured. */
double gigaflops(const struct stored_tally *tally);

#endif
