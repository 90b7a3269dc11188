/* Character tests that ignore the program's locale, and work before libc has set one up. */
#ifndef SPILLWAY_CONFIG_ASCII_H
#define SPILLWAY_CONFIG_ASCII_H

#include <stdbool.h>
#include <stddef.h>

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool ascii_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline char ascii_upper(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

static inline const char *ascii_skip_space(const char *text)
{
    while (ascii_is_space(*text))
        text++;
    return text;
}

/* `length` less the white space at the end of that much of `text`. */
static inline size_t ascii_trimmed_length(const char *text, size_t length)
{
    while (length > 0 && ascii_is_space(text[length - 1]))
        length--;
    return length;
}

/* What follows `lower_prefix` in `text`, in any case; NULL if it starts otherwise. */
static inline const char *ascii_after(const char *text, const char *lower_prefix)
{
    for (; *lower_prefix; text++, lower_prefix++) {
        if (ascii_lower(*text) != *lower_prefix)
            return NULL;
    }
    return text;
}

static inline bool ascii_is_word(const char *text, const char *lower_word)
{
    const char *rest = ascii_after(text, lower_word);
    return rest && *rest == '\0';
}

#endif
