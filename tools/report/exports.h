/* The report for other programs. Every record needs names_find() first. */
#ifndef SPILLWAY_REPORT_EXPORTS_H
#define SPILLWAY_REPORT_EXPORTS_H

#include "shim/record/summary/output.h"
#include "tools/report/recommendation.h"
#include "tools/report/run_records.h"

/* The shape of the JSON stats, with what only a reader can know added to each process. */
void report_write_json(struct output *out, const struct run *run, struct what_if what_if);

/* One page that needs no other file. */
void report_write_html(struct output *out, const struct run *run, struct what_if what_if);

/* Chrome's trace event format, which Perfetto opens. */
void report_write_trace(struct output *out, const struct run *run, struct what_if what_if);

#endif
