/* Gives a record's sites their functions, files and lines. */
#ifndef SPILLWAY_REPORT_NAMES_H
#define SPILLWAY_REPORT_NAMES_H

#include "shim/record/format/output.h"
#include "tools/report/reader.h"

/* Fills in `record->contents.names`, and `record->naming_note`. */
void names_find(struct record *record);

/* True for a frame that only allocates on its caller's behalf. */
bool place_is_wrapper(const struct place *place);

bool places_are_same(const struct place *a, const struct place *b);

/* "solver.f90:41 in assemble", or else "solver+0x1a2b". */
void place_write(struct output *out, const struct place *place);

#endif
