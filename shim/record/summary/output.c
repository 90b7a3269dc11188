#include "shim/record/summary/summary.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { ADD_BYTES = 2048, REPLACEMENT_CHARACTER = 0xfffd };

bool output_flush(struct output *out)
{
    if (out->error == 0)
        out->error = out->raises_no_signal
                         ? write_all_without_signals(out->fd, out->bytes, out->length)
                         : write_all(out->fd, out->bytes, out->length);
    out->length = 0;
    return out->error == 0;
}

bool output_finish(struct output *out)
{
    if (!output_flush(out))
        message("could not write the output: %s.", error_text(out->error));
    return out->error == 0;
}

void output_bytes(struct output *out, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (out->length == sizeof out->bytes)
            output_flush(out);
        out->bytes[out->length++] = bytes[i];
    }
}

void output_add(struct output *out, const char *format, ...)
{
    if (sizeof out->bytes - out->length < ADD_BYTES)
        output_flush(out);
    va_list arguments;
    va_start(arguments, format);
    const size_t capacity = out->length + ADD_BYTES;
    out->length = format_append(out->bytes, capacity, out->length, format, arguments);
    va_end(arguments);
}

uint32_t utf8_next(const char **text)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)(*text)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return REPLACEMENT_CHARACTER;
    const int more = 1 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (int i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        character = character << 6 | (bytes[i] & 0x3fU);
    }
    const bool is_surrogate = character >= 0xd800 && character <= 0xdfff;
    if (character < least[more] || character > 0x10ffff || is_surrogate)
        return REPLACEMENT_CHARACTER;
    *text += more;
    return character;
}

bool utf8_is_valid(const char *text)
{
    while (*text) {
        const char *start = text;
        if (utf8_next(&text) == REPLACEMENT_CHARACTER && text == start + 1)
            return false;
    }
    return true;
}

bool character_is_printable(uint32_t character)
{
    const bool is_control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    const bool reorders_text = (character >= 0x2028 && character <= 0x202e) ||
                               (character >= 0x2066 && character <= 0x2069);
    return !is_control && !reorders_text && character != REPLACEMENT_CHARACTER;
}

void output_shown(struct output *out, const char *text)
{
    while (*text) {
        const char *start = text;
        if (character_is_printable(utf8_next(&text)))
            output_bytes(out, start, (size_t)(text - start));
        else
            output_bytes(out, "?", 1);
    }
}

struct short_text decimal_text(double value, int places)
{
    struct short_text decimal;
    uint64_t scale = 1;
    for (int i = 0; i < places; i++)
        scale *= 10;
    const double exact = value > 0 ? value * (double)scale + 0.5 : 0;
    const uint64_t scaled = exact < 9e18 ? (uint64_t)exact : UINT64_C(9000000000000000000);
    if (places == 0)
        snprintf(decimal.text, sizeof decimal.text, "%" PRIu64, scaled);
    else
        snprintf(decimal.text, sizeof decimal.text, "%" PRIu64 ".%0*" PRIu64, scaled / scale,
                 places % 20, scaled % scale);
    return decimal;
}

struct short_text duration_text(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct short_text duration;
    const uint64_t seconds = ns / SECOND_NS;
    if (seconds >= 3600) {
        snprintf(duration.text, sizeof duration.text, "%" PRIu64 " h %" PRIu64 " min",
                 seconds / 3600, seconds / 60 % 60);
    } else if (seconds >= 120) {
        snprintf(duration.text, sizeof duration.text, "%" PRIu64 " min %" PRIu64 " s", seconds / 60,
                 seconds % 60);
    } else {
        const int unit = (ns >= 1000) + (ns >= MILLISECOND_NS) + (ns >= SECOND_NS);
        double value = (double)ns;
        for (int i = 0; i < unit; i++)
            value /= 1000;
        const int places = unit == 0 ? 0 : (value < 10) + (value < 100);
        snprintf(duration.text, sizeof duration.text, "%.8s %s", DECIMAL(value, places),
                 units[unit]);
    }
    return duration;
}

struct short_text shape_text(uint64_t m, uint64_t n, uint64_t k)
{
    struct short_text shape;
    const int length = snprintf(shape.text, sizeof shape.text, "%" PRIu64 "x%" PRIu64, m, n);
    if (k > 0)
        snprintf(shape.text + length, sizeof shape.text - (size_t)length, "x%" PRIu64, k);
    return shape;
}
