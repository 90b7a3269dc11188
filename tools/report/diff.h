/* Two runs side by side. */
#ifndef SPILLWAY_REPORT_DIFF_H
#define SPILLWAY_REPORT_DIFF_H

#include "shim/record/summary/output.h"
#include "tools/report/run_records.h"

void diff_write_text(struct output *out, const struct run runs[2]);
void diff_write_json(struct output *out, const struct run runs[2]);

#endif
