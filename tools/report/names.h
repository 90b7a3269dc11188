/* Gives a record's sites their functions, files and lines. */
#ifndef SPILLWAY_REPORT_NAMES_H
#define SPILLWAY_REPORT_NAMES_H

#include "shim/record/summary/places.h"
#include "tools/report/reader.h"

/* A brief name ends after the first few callers. */
enum naming { NAMING_FULL, NAMING_BRIEF };

/* Sets `record->naming_note`. From here on, each site is named when it is first shown. */
void names_find(struct record *record, enum naming naming);

#endif
