/* What the files of config share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_CONFIG_INTERNAL_H
#define SPILLWAY_CONFIG_INTERNAL_H

#include "config/config.h"

#include <jansson.h>

/* ---- options ---- */

/* An initialiser that agrees with the defaults that the table of options states. */
#define OPTIONS_DEFAULTS                                                                           \
    {                                                                                              \
        .limit_bytes = UNBOUNDED, .job_limit_bytes = UNBOUNDED, .workspace_cap_bytes = UNBOUNDED,  \
        .threshold_bytes = MIB, .spill_limit_bytes = UNBOUNDED                                     \
    }

/* ---- ascii ---- */

static inline bool ascii_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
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

/* ---- ini_file.c ---- */
/* Options from an INI file, however it was typed and saved. */

#define INI_LARGEST_FILE_BYTES (256 * KIB)
#define INI_LONGEST_LINE_BYTES 8192

/* What one loading of the configuration needs, and what it has to say. */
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

/* ---- ini_lines.c ---- */
/* The lines of a text file as plain UTF-8, whichever editor saved it. */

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

/* ---- json_file.c ---- */
/*
 * Typed fields from a JSON file that a person may have edited. libjansson is loaded for the time
 * that a file is open, and stays out of the program's global scope. Allocates. Opening or reading
 * that fails adds to the cause, and returns false.
 */

#define JSON_FILE_MOST_BYTES (1 << 20)

struct json_file {
    struct complaint *cause; /* gets the rest of a sentence about the file: "is empty" */
    void *library;           /* NULL if libjansson could not be loaded */
    json_t *document;
    __typeof__(json_loadb) *load;
    __typeof__(json_delete) *release;
    __typeof__(json_object_get) *member;
    __typeof__(json_array_size) *length;
    __typeof__(json_array_get) *element;
    __typeof__(json_string_value) *text;
    __typeof__(json_number_value) *number;
};

/* An object in the file, and how messages name it: "", "blas." or "disks[2].". */
struct json_place {
    struct json_file *file;
    const json_t *object;
    char prefix[32];
};

bool json_has_field(const struct json_place *place, const char *key);

/* Close the file whatever the result. */
bool json_file_open(struct json_file *file, const char *path, struct json_place *top);
void json_file_close(struct json_file *file);

bool json_read_count(const struct json_place *place, const char *key, uint64_t least,
                     uint64_t *count);
bool json_read_text(const struct json_place *place, const char *key, char *text, size_t text_bytes);
bool json_read_object(const struct json_place *place, const char *key, struct json_place *object);

typedef bool json_element_reader(const struct json_place *element, size_t index, void *context);

/* A list of at most `most` objects. */
bool json_read_list(const struct json_place *place, const char *key, size_t most,
                    json_element_reader *read_element, void *context);

/* ---- load.c ---- */
/* The options of a process: the environment, and beneath it the INI file that it names. */

/*
 * Reads into options that hold the defaults. The environment is changed so that later processes
 * take relative paths from the same folder, and repeat no warning. If no SPILLWAY_ name is set,
 * this only scans the environment.
 */
bool options_load(struct loading *loading);

/* ---- option_paths.c ---- */
/* The paths in options. Each writes OPTION_TEXT_BYTES at most, and complains as option_set(). */

/* Makes one path absolute, where "~" stands for $HOME. */
bool path_resolve(const char *text, struct path_base *base, char *path,
                  struct complaint *complaint);

/* The same for each of a colon-separated list. Empty entries are dropped. */
bool path_list_resolve(const char *text, struct path_base *base, char *list,
                       struct complaint *complaint);

/* Checks that a name for output is a file's, and that each {placeholder} in it is known. */
bool path_check_output(const char *text, struct complaint *complaint);

/* Replaces $NAME and ${NAME}. An unset one drops its entry from a list, or else is a fault. */
bool path_expand_variables(const char *text, bool is_list, char *expanded,
                           struct complaint *complaint);

/* ---- profile_file.c ---- */
/* Reads the JSON file that `spillway calibrate` writes. Allocates, so never under a lock. */

enum profile_result {
    PROFILE_READ,
    PROFILE_FAULTY,
    PROFILE_NO_READER /* libjansson is missing, which is no fault of the file */
};

/* Unless it was read, `cause` gets the rest of a sentence about the file: "does not exist". */
enum profile_result profile_read(const char *path, struct profile *profile,
                                 struct complaint *cause);

#endif
