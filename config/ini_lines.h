/* The lines of a text file as plain UTF-8, whichever editor saved it. */
#ifndef SPILLWAY_CONFIG_INI_LINES_H
#define SPILLWAY_CONFIG_INI_LINES_H

#include <stddef.h>

enum text_encoding { ENCODING_BYTES, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG };

struct line_source {
    const unsigned char *next;
    const unsigned char *end;
    enum text_encoding encoding;
    unsigned line_number; /* of the line last read */
};

enum line_result { LINE_READ, LINE_NONE_LEFT, LINE_TOO_LONG, LINE_NOT_TEXT };

struct line_source line_source(const char *bytes, size_t byte_count);

/*
 * Lines end in LF, CRLF or CR. Byte-order marks and zero-width spaces are dropped, and no-break
 * spaces become plain ones, as do curly quotes: all come with text pasted from a document.
 */
enum line_result line_read(struct line_source *source, char *line, size_t line_bytes);

#endif
