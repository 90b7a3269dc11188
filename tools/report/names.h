/* Gives a record's sites their functions, files and lines. */
#ifndef SPILLWAY_REPORT_NAMES_H
#define SPILLWAY_REPORT_NAMES_H

#include "shim/record/format/places.h"
#include "tools/report/reader.h"

/* Fills in `record->contents.names`, and `record->naming_note`. */
void names_find(struct record *record);

#endif
