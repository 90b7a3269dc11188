/*
 * Typed fields from a JSON file that a person may have edited. libjansson is loaded for the time
 * that a file is open, and stays out of the program's global scope. Allocates.
 */
#ifndef SPILLWAY_CONFIG_JSON_FILE_H
#define SPILLWAY_CONFIG_JSON_FILE_H

#include "config/complaint.h"

#include <jansson.h>
#include <stdint.h>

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

/* All of these return false after adding to the cause. Close the file either way. */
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

#endif
