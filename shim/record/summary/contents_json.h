/* The JSON shape that the stats and `spillway report --json` share. */
#ifndef SPILLWAY_RECORD_FORMAT_CONTENTS_JSON_H
#define SPILLWAY_RECORD_FORMAT_CONTENTS_JSON_H

#include "shim/record/format/contents.h"
#include "shim/record/summary/json.h"

/* Opens the document and its "processes". The caller closes both. */
void contents_json_open(struct json *json);

/* The members of one process. The caller opens and closes the object, and may add more. */
void contents_json_members(struct json *json, const struct contents *contents);

void contents_json_dimensions(struct json *json, uint64_t m, uint64_t n, uint64_t k);
void contents_json_tally(struct json *json, const struct stored_tally *tally);

#endif
