#include "config/internal.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define END_OF_DOS_FILE 0x1a

struct line_source line_source(const char *bytes, size_t byte_count)
{
    const unsigned char *start = (const unsigned char *)bytes;
    struct line_source source = {.next = start, .end = start + byte_count};
    if (byte_count < 2 || byte_count % 2 != 0)
        return source;
    /* By its byte-order mark, or else by the zero half of the first character. */
    if ((start[0] == 0xff && start[1] == 0xfe) || (start[0] != 0 && start[1] == 0))
        source.encoding = ENCODING_UTF16_LITTLE;
    else if ((start[0] == 0xfe && start[1] == 0xff) || (start[0] == 0 && start[1] != 0))
        source.encoding = ENCODING_UTF16_BIG;
    return source;
}

/* One byte, or one UTF-16 unit; 0 at the end. */
static uint32_t peek(const struct line_source *source)
{
    const unsigned char *next = source->next;
    if (next == source->end)
        return 0;
    if (source->encoding == ENCODING_BYTES)
        return next[0];
    return source->encoding == ENCODING_UTF16_BIG ? next[0] * 256U + next[1]
                                                  : next[1] * 256U + next[0];
}

static uint32_t take(struct line_source *source)
{
    const uint32_t unit = peek(source);
    source->next += source->encoding == ENCODING_BYTES ? 1 : 2;
    return unit;
}

/*
 * Writes a character as UTF-8. No library call can do this. Options are read inside the first
 * malloc(), whose caller may be the loader or iconv_open() itself, with its lock held. iconv()
 * takes that lock and loads a module for UTF-16, and c16rtomb() gives UTF-8 only in a locale that
 * the program has not yet chosen.
 */
static size_t put_character(struct line_source *source, uint32_t code, char *text)
{
    if (source->encoding == ENCODING_BYTES || code < 0x80) {
        text[0] = (char)code;
        return 1;
    }
    if (code >> 10 == 0xd800 >> 10 && peek(source) >> 10 == 0xdc00 >> 10)
        code = 0x10000 + ((code & 0x3ff) << 10) + (take(source) & 0x3ff);
    const size_t length = 2U + (code >= 0x800) + (code >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        text[i] = (char)(0x80 | (code & 0x3f));
    text[0] = (char)((0xf00U >> length) | code);
    return length;
}

/* Replaces the character that ends the line so far, if it only looks like a plain one. */
static size_t make_plain(char *line, size_t length)
{
    static const struct {
        char fancy[4];
        char plain; /* 0 drops it */
    } characters[] = {
        {"\ufeff", 0},    {"\u200b", 0},    {"\u00a0", ' '}, {"\u202f", ' '},
        {"\u2018", '\''}, {"\u2019", '\''}, {"\u201c", '"'}, {"\u201d", '"'},
    };
    for (size_t i = 0; i < sizeof characters / sizeof *characters; i++) {
        const size_t bytes = strlen(characters[i].fancy);
        if (length >= bytes && memcmp(line + length - bytes, characters[i].fancy, bytes) == 0) {
            line[length - bytes] = characters[i].plain;
            return length - bytes + (characters[i].plain != 0);
        }
    }
    return length;
}

enum line_result line_read(struct line_source *source, char *line, size_t line_bytes)
{
    if (source->next == source->end)
        return LINE_NONE_LEFT;
    source->line_number++;
    size_t length = 0;
    while (source->next != source->end) {
        const uint32_t unit = take(source);
        if (unit == '\r' && peek(source) == '\n')
            continue;
        if (unit == '\r' || unit == '\n' ||
            (unit == END_OF_DOS_FILE && source->next == source->end))
            break;
        if (unit == 0)
            return LINE_NOT_TEXT;
        char character[4];
        const size_t bytes = put_character(source, unit, character);
        if (length + bytes >= line_bytes)
            return LINE_TOO_LONG;
        memcpy(line + length, character, bytes);
        length = unit < 0x80 ? length + bytes : make_plain(line, length + bytes);
    }
    line[length] = '\0';
    return LINE_READ;
}
