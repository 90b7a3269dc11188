/* What the runs of a comparison printed, and whether it was the same. */
#ifndef SPILLWAY_REPORT_OUTPUTS_H
#define SPILLWAY_REPORT_OUTPUTS_H

#include "shim/record/summary/json.h"

#include <stdio.h>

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

#endif
