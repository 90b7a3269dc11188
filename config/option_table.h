/* The one table of options. It feeds the environment, INI files, flags, help and the manual. */
#ifndef SPILLWAY_CONFIG_OPTION_TABLE_H
#define SPILLWAY_CONFIG_OPTION_TABLE_H

#include "config/complaint.h"
#include "config/options.h"

#include <stddef.h>

#define OPTION_COUNT 18
#define VARIABLE_PREFIX "SPILLWAY_"

enum option_kind {
    OPTION_MEMORY_LIMIT, /* a size of at least 16 MiB, or none */
    OPTION_CEILING,      /* a size, or none */
    OPTION_SIZE,
    OPTION_COLUMNS,
    OPTION_GUARD,
    OPTION_CHOICE, /* a word of `value_name`, stored as its position there */
    OPTION_FOLDERS,
    OPTION_INPUT_FILE,
    OPTION_LIBRARY, /* a path, or a name without a slash for the loader to look for */
    OPTION_OUTPUT_FILE,
    OPTION_STATS
};

struct option_row {
    const char *name;
    enum option_kind kind;
    size_t offset;            /* of the value in struct options */
    const char *value_name;   /* "SIZE", or the choices: "try|fail" */
    const char *default_text; /* a value that gives the default */
    const char *help;
};

extern const struct option_row option_table[OPTION_COUNT];

/* By name, in any case and with '-' or '_'; NULL if there is none. */
const struct option_row *option_find(const char *name);
const struct option_row *option_nearest(const char *name);

struct option_name {
    char text[40];
};

/* "SPILLWAY_JOB_LIMIT" and "job-limit". */
struct option_name option_variable(const struct option_row *row);
struct option_name option_flag(const struct option_row *row);

/* Where relative paths start. */
struct path_base {
    const char *folder; /* NULL for the working folder */
    bool was_needed;    /* set when a relative path is met */
};

/*
 * Stores the value that `text` gives. Otherwise leaves `options` as they were, and appends to the
 * complaint the rest of a sentence about the value, and the fix: "is negative.\n  Fix: ...".
 */
bool option_set(struct options *options, const struct option_row *row, const char *text,
                struct path_base *base, struct complaint *complaint);

/* The value as text that option_set() reads back: "4G", "none", "/scratch". Never allocates. */
void option_text(const struct options *options, const struct option_row *row, char *text,
                 size_t text_bytes);

#endif
