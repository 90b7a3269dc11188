/* What is wrong with some configuration. The caller prints it: nothing in config/ does. */
#ifndef SPILLWAY_CONFIG_COMPLAINT_H
#define SPILLWAY_CONFIG_COMPLAINT_H

#include <stdbool.h>

struct complaint {
    char text[1024];
};

/* Appends to the text, as far as it has room. Returns false, for `return complain(...)`. */
bool complain(struct complaint *complaint, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct shown_text {
    char text[200];
};

/* A user's text made fit for a message: shortened, with '?' for each control character. */
struct shown_text shown_text(const char *text);

/* For use as a printf argument: the text lives until the end of the full expression. */
#define SHOWN(users_text) (shown_text(users_text).text)

/* The fewest edits that turn one name into the other, ignoring case, and '-' against '_'. */
unsigned name_distance(const char *typed, const char *known);

#endif
