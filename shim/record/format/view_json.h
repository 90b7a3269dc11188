/* The JSON shape that the stats and `spillway report --json` share. */
#ifndef SPILLWAY_RECORD_FORMAT_VIEW_JSON_H
#define SPILLWAY_RECORD_FORMAT_VIEW_JSON_H

#include "shim/record/format/json.h"
#include "shim/record/format/view.h"

/* Opens the document and its "processes". */
void view_json_open(struct json *json);
void view_json_close(struct json *json);

/* The members of one process. The caller opens and closes the object, and may add more. */
void view_json_members(struct json *json, const struct view *view);

void view_json_dimensions(struct json *json, uint64_t m, uint64_t n, uint64_t k);
void view_json_tally(struct json *json, const struct stored_tally *tally);

#endif
