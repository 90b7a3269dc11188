/* Formatting into a fixed buffer. Nothing here allocates or takes a lock. */
#ifndef SPILLWAY_OS_TEXT_H
#define SPILLWAY_OS_TEXT_H

#include <stdarg.h>
#include <stddef.h>

/*
 * Appends to the `length` bytes in `buffer`, cuts off what does not fit, and returns the new
 * length. The result ends with a zero, so both lengths are below `capacity`.
 */
size_t format_append(char *buffer, size_t capacity, size_t length, const char *format,
                     va_list arguments) __attribute__((format(printf, 4, 0)));

/* A text that is built up in parts, and cut off if it outgrows its buffer. */
struct text {
    char bytes[2048];
    size_t length;
};

void text_add(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
