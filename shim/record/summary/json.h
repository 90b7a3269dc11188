/*
 * Writes JSON as it goes, and so never allocates. What it writes is also safe on a terminal and
 * inside a <script> element. A `key` is NULL inside an array and at the top.
 */
#ifndef SPILLWAY_RECORD_FORMAT_JSON_H
#define SPILLWAY_RECORD_FORMAT_JSON_H

#include "shim/record/summary/output.h"

#include <string.h>

struct json {
    struct output *out;
    unsigned depth;
    bool needs_comma;
};

/* `bracket` is one of {[ to open, and ]} to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* A `text` of NULL becomes null. */
void json_put_text(struct json *json, const char *key, const char *text);
/* For an array in a record, which damage may have left with no end. */
#define JSON_PUT_STORED_TEXT(json, key, array)                                                     \
    json_put_text(json, key, memchr(array, '\0', sizeof(array)) ? (array) : "")
void json_put_flag(struct json *json, const char *key, bool flag);
void json_put_null(struct json *json, const char *key);

/* UNBOUNDED becomes null. */
void json_put_count(struct json *json, const char *key, uint64_t count);
void json_put_signed(struct json *json, const char *key, int64_t value);
void json_put_seconds(struct json *json, const char *key, uint64_t ns);

/* With six decimal places. */
void json_put_decimal(struct json *json, const char *key, double value);

/* With six significant digits. It uses the locale, so it is not for use inside the program. */
void json_put_real(struct json *json, const char *key, double value);

#endif
