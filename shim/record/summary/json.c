#include "shim/record/summary/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void put_string(struct output *out, const char *text)
{
    output_bytes(out, "\"", 1);
    while (*text) {
        const char *start = text;
        const uint32_t character = utf8_next(&text);
        if (character_is_printable(character) && !strchr("\"\\<>&", *start))
            output_bytes(out, start, (size_t)(text - start));
        else
            output_add(out, "\\u%04" PRIx32, character);
    }
    output_bytes(out, "\"", 1);
}

/* The outer levels have a line for each member, and so has every array's objects. */
static void start_value(struct json *json, const char *key, bool opens)
{
    if (json->needs_comma)
        output_bytes(json->out, ",", 1);
    if (json->depth > 0 && (json->depth <= 3 || (opens && !key)))
        output_add(json->out, "\n%*s", (int)json->depth, "");
    else if (json->needs_comma)
        output_bytes(json->out, " ", 1);
    if (key) {
        put_string(json->out, key);
        output_bytes(json->out, ": ", 2);
    }
    json->needs_comma = !opens;
}

void json_open(struct json *json, const char *key, char bracket)
{
    start_value(json, key, true);
    output_bytes(json->out, &bracket, 1);
    json->depth++;
}

void json_close(struct json *json, char bracket)
{
    output_bytes(json->out, &bracket, 1);
    json->needs_comma = true;
    if (--json->depth == 0)
        output_bytes(json->out, "\n", 1);
}

static void put_word(struct json *json, const char *key, const char *word)
{
    start_value(json, key, false);
    output_bytes(json->out, word, strlen(word));
}

void json_put_text(struct json *json, const char *key, const char *text)
{
    put_word(json, key, text ? "" : "null");
    if (text)
        put_string(json->out, text);
}

void json_put_flag(struct json *json, const char *key, bool flag)
{
    put_word(json, key, flag ? "true" : "false");
}

void json_put_null(struct json *json, const char *key)
{
    put_word(json, key, "null");
}

void json_put_count(struct json *json, const char *key, uint64_t count)
{
    put_word(json, key, count == UNBOUNDED ? "null" : "");
    /* Many parsers stop at the signed range. */
    if (count != UNBOUNDED)
        output_add(json->out, "%" PRIu64, min_u64(count, INT64_MAX));
}

void json_put_signed(struct json *json, const char *key, int64_t value)
{
    start_value(json, key, false);
    output_add(json->out, "%" PRId64, value);
}

void json_put_seconds(struct json *json, const char *key, uint64_t ns)
{
    start_value(json, key, false);
    output_add(json->out, "%" PRIu64 ".%09" PRIu64, ns / SECOND_NS, ns % SECOND_NS);
}

void json_put_decimal(struct json *json, const char *key, double value)
{
    put_word(json, key, value < 0 ? "-" : "");
    output_add(json->out, "%s", DECIMAL(value < 0 ? -value : value, 6));
}

void json_put_real(struct json *json, const char *key, double value)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.6g", value);
    put_word(json, key, isfinite(value) ? digits : "null");
    /* Without this, a parser would make an integer of a round number. */
    if (isfinite(value) && !strpbrk(digits, ".e"))
        output_bytes(json->out, ".0", 2);
}
