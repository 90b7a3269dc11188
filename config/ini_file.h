/* Options from an INI file, however it was typed and saved. */
#ifndef SPILLWAY_CONFIG_INI_FILE_H
#define SPILLWAY_CONFIG_INI_FILE_H

#include "config/option_table.h"

#define INI_LARGEST_FILE_BYTES (256 * KIB)
#define INI_LONGEST_LINE_BYTES 8192

/* What one reading of the configuration needs, and what it has to say. */
struct loading {
    struct options *options;
    const char *program_paths[2];  /* [program NAME] applies if NAME ends either; or NULL */
    bool overridden[OPTION_COUNT]; /* the environment sets these, so the file does not */
    struct path_base base;
    struct complaint error;
    struct complaint warnings; /* whole lines */
};

/* Reads the file that `options->config` names. On false, `error` has its name, line and cause. */
bool ini_read_file(struct loading *loading);

/* The same for that file's bytes. */
bool ini_read_bytes(struct loading *loading, const char *bytes, size_t byte_count);

/* Adds a line to the warnings, if there is room for all of it. */
void loading_warn(struct loading *loading, const struct complaint *warning);

#endif
