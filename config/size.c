#include "config/internal.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define UNIT_BITS 10U
#define UNIT_COUNT 6U
static const char unit_letters[UNIT_COUNT + 1] = "KMGTPE";

struct size_text size_text(uint64_t bytes)
{
    struct size_text size = {"unlimited"};
    if (bytes == UNBOUNDED)
        return size;
    if (bytes < KIB) {
        snprintf(size.text, sizeof size.text, "%u B", (unsigned)bytes);
        return size;
    }
    for (unsigned unit = 0; unit < UNIT_COUNT; unit++) {
        const uint64_t one = KIB << (unit * UNIT_BITS);
        const uint64_t tenths = bytes / one * 10 + (bytes % one * 10 + one / 2) / one;
        if (tenths < 10 * KIB) {
            snprintf(size.text, sizeof size.text, "%u.%u %ciB", (unsigned)tenths / 10,
                     (unsigned)tenths % 10, unit_letters[unit]);
            break;
        }
    }
    return size;
}

struct size_text size_exact_text(uint64_t bytes)
{
    char letter[2] = "";
    for (unsigned unit = 0; unit < UNIT_COUNT && bytes != 0 && bytes % KIB == 0; unit++) {
        bytes /= KIB;
        letter[0] = unit_letters[unit];
    }
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%" PRIu64 "%s", bytes, letter);
    return size;
}

/* A number as written: the digits after the point stay text, so that none is rounded early. */
struct decimal {
    bool negative;
    uint64_t whole; /* saturates */
    const char *fraction;
    size_t fraction_digits;
    const char *rest;
};

static bool read_decimal(const char *text, struct decimal *number)
{
    text = ascii_skip_space(text);
    *number = (struct decimal){.negative = *text == '-'};
    if (*text == '-' || *text == '+')
        text++;
    const bool has_whole = ascii_is_digit(*text);
    for (; ascii_is_digit(*text); text++)
        number->whole = add_u64(mul_u64(number->whole, 10), (uint64_t)(*text - '0'));
    if (*text == '.') {
        number->fraction = ++text;
        for (; ascii_is_digit(*text); text++)
            number->fraction_digits++;
    }
    number->rest = ascii_skip_space(text);
    return has_whole || number->fraction_digits > 0;
}

/* The bytes in one of the unit that `text` names, or 0 if it is no unit. */
static uint64_t read_unit(const char *text)
{
    uint64_t unit_bytes = 1;
    const char *letter = *text ? strchr(unit_letters, ascii_upper(*text)) : NULL;
    if (letter) {
        unit_bytes = KIB << ((unsigned)(letter - unit_letters) * UNIT_BITS);
        text += ascii_lower(text[1]) == 'i' ? 2 : 1;
    }
    if (ascii_lower(*text) == 'b')
        text++;
    return *ascii_skip_space(text) == '\0' ? unit_bytes : 0;
}

/* Long multiplication from the last digit, which is exact however many there are. */
static uint64_t fraction_of(const struct decimal *number, uint64_t unit_bytes)
{
    uint64_t bytes = 0;
    for (size_t digit = number->fraction ? number->fraction_digits : 0; digit > 0; digit--)
        bytes = (bytes + (uint64_t)(number->fraction[digit - 1] - '0') * unit_bytes) / 10;
    return bytes;
}

static enum number_fault accept(const struct decimal *number, uint64_t value, uint64_t *result)
{
    if (number->negative)
        return NUMBER_NEGATIVE;
    if (value == UNBOUNDED)
        return NUMBER_TOO_LARGE;
    *result = value;
    return NUMBER_OK;
}

enum number_fault size_parse(const char *text, uint64_t *bytes)
{
    struct decimal number;
    if (!read_decimal(text, &number))
        return NUMBER_MALFORMED;
    const uint64_t unit_bytes = read_unit(number.rest);
    /* "1.5" lacks its unit, and "4.096" may mean thousands. */
    if (unit_bytes == 0 || (unit_bytes == 1 && number.fraction))
        return NUMBER_MALFORMED;
    return accept(&number,
                  add_u64(mul_u64(number.whole, unit_bytes), fraction_of(&number, unit_bytes)),
                  bytes);
}

enum number_fault count_parse(const char *text, uint64_t *count)
{
    struct decimal number;
    if (!read_decimal(text, &number) || number.fraction || *number.rest != '\0')
        return NUMBER_MALFORMED;
    return accept(&number, number.whole, count);
}

const char *size_fault_text(enum number_fault fault)
{
    switch (fault) {
    case NUMBER_NEGATIVE:
        return "is negative";
    case NUMBER_TOO_LARGE:
        return "is too large";
    case NUMBER_MALFORMED:
        return "is not a size";
    default:
        return "is a size";
    }
}
