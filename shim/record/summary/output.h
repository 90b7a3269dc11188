/*
 * Text on its way to a descriptor, with no stdio, lock, allocation or locale, so that a signal
 * handler may use it. A text that came from outside goes through output_shown().
 */
#ifndef SPILLWAY_RECORD_FORMAT_OUTPUT_H
#define SPILLWAY_RECORD_FORMAT_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct output {
    int fd;
    int error;             /* of the first write that failed */
    bool raises_no_signal; /* for use inside the program: no SIGPIPE or SIGXFSZ */
    size_t length;
    char bytes[8192];
};

/* One call adds at most 2 KiB. */
void output_add(struct output *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void output_bytes(struct output *out, const char *bytes, size_t count);

/* Adds text with '?' for whatever could steer a terminal, or is not UTF-8. */
void output_shown(struct output *out, const char *text);

/* Returns false if anything was lost. */
bool output_flush(struct output *out);

/* The same for a command's standard output, with a message. */
bool output_finish(struct output *out);

/* The character at `*text`, which moves past it. U+FFFD stands for a byte that is not UTF-8. */
uint32_t utf8_next(const char **text);
bool utf8_is_valid(const char *text);
bool character_is_printable(uint32_t character);

/* The macros are for printf arguments: the text lives until the end of the full expression. */
struct short_text {
    char text[72];
};

struct short_text duration_text(uint64_t ns);
#define DURATION(ns) (duration_text(ns).text)

/* Not negative, with `places` decimal places. */
struct short_text decimal_text(double value, int places);
#define DECIMAL(value, places) (decimal_text(value, places).text)

/* "4000x4000x500", leaving out a last dimension of 0. */
struct short_text shape_text(uint64_t m, uint64_t n, uint64_t k);
#define SHAPE(call) (shape_text((call)->m, (call)->n, (call)->k).text)

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
