#include "config/internal.h"

#include "shim/os/os.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define JANSSON "libjansson.so.4"

/* Doubles hold every whole number up to here. */
#define LARGEST_COUNT 9007199254740992.0

#define FIND(file, field, name)                                                                    \
    ((file)->field = (__typeof__((file)->field))dlsym((file)->library, name))

/*
 * The release tarball has a copy beside our library. It comes last, so that it never meets one that
 * the program has loaded. The third try only makes dlerror() speak of the system's.
 */
static void *open_library(void)
{
    static const char *const paths[] = {JANSSON, "$ORIGIN/spillway/" JANSSON, JANSSON};
    void *library = NULL;
    for (size_t i = 0; i < sizeof paths / sizeof *paths && !library; i++)
        library = dlopen(paths[i], RTLD_LAZY | RTLD_LOCAL);
    return library;
}

static bool load_library(struct json_file *file)
{
    file->library = open_library();
    if (file->library && FIND(file, load, "json_loadb") && FIND(file, release, "json_delete") &&
        FIND(file, member, "json_object_get") && FIND(file, length, "json_array_size") &&
        FIND(file, element, "json_array_get") && FIND(file, text, "json_string_value") &&
        FIND(file, number, "json_number_value"))
        return true;
    complain(file->cause, "can't be read without libjansson (%s)", dlerror());
    json_file_close(file);
    return false;
}

static bool parse(struct json_file *file, const char *text, size_t bytes)
{
    if (memchr(text, '\0', bytes))
        return complain(file->cause, "is not UTF-8 text: it is binary, or was saved as UTF-16");
    const size_t mark_bytes = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (mark_bytes + strspn(text + mark_bytes, " \t\r\n") == bytes)
        return complain(file->cause, "is empty");
    json_error_t error;
    file->document = file->load(text + mark_bytes, bytes - mark_bytes,
                                JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
    if (!file->document)
        return complain(file->cause, "is not valid JSON: line %d, column %d: %s", error.line,
                        error.column, SHOWN(error.text));
    return json_is_object(file->document) ||
           complain(file->cause, "has the wrong type: it must be one JSON object");
}

static bool read_and_parse(struct json_file *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return complain(file->cause, "is not a regular file");
    if (status.st_size > JSON_FILE_MOST_BYTES)
        return complain(file->cause, "is larger than 1 MiB");
    const size_t bytes = (size_t)status.st_size;
    char *text = pages_map(bytes + 1);
    const ssize_t got = text ? TEMP_FAILURE_RETRY(read(fd, text, bytes)) : -1;
    const bool parsed = got >= 0 ? parse(file, text, (size_t)got)
                                 : complain(file->cause, "can't be read: %s", error_text(errno));
    pages_unmap(text, bytes + 1);
    return parsed;
}

bool json_file_open(struct json_file *file, const char *path, struct json_place *top)
{
    if (!load_library(file))
        return false;
    /* A FIFO must be refused, not waited for. */
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return errno == ENOENT ? complain(file->cause, "does not exist")
                               : complain(file->cause, "can't be opened: %s", error_text(errno));
    const bool parsed = read_and_parse(file, fd);
    close(fd);
    *top = (struct json_place){.file = file, .object = file->document};
    return parsed;
}

void json_file_close(struct json_file *file)
{
    if (file->document)
        file->release(file->document);
    if (file->library)
        dlclose(file->library);
    *file = (struct json_file){.cause = file->cause};
}

static const char *type_name(json_type type)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list",  [JSON_STRING] = "a string",
        [JSON_INTEGER] = "a number", [JSON_REAL] = "a number", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null"};
    return names[type];
}

static const json_t *typed(const struct json_place *place, const char *key, const json_t *value,
                           json_type type)
{
    if (!value)
        complain(place->file->cause, "lacks the field \"%s%s\"", place->prefix, key);
    else if (value->type != type)
        complain(place->file->cause, "has the wrong type for \"%s%s\": it must be %s, not %s",
                 place->prefix, key, type_name(type), type_name(value->type));
    return value && value->type == type ? value : NULL;
}

static const json_t *member(const struct json_place *place, const char *key, json_type type)
{
    return typed(place, key, place->file->member(place->object, key), type);
}

bool json_has_field(const struct json_place *place, const char *key)
{
    return place->file->member(place->object, key) != NULL;
}

bool json_read_count(const struct json_place *place, const char *key, uint64_t least,
                     uint64_t *count)
{
    const json_t *value = member(place, key, JSON_REAL);
    if (!value)
        return false;
    const double number = place->file->number(value);
    if (number < (double)least || number > LARGEST_COUNT || (double)(uint64_t)number != number)
        return complain(place->file->cause,
                        "has %.15g for \"%s%s\", which must be a whole number from %" PRIu64
                        " to 2^53",
                        number, place->prefix, key, least);
    *count = (uint64_t)number;
    return true;
}

bool json_read_text(const struct json_place *place, const char *key, char *text, size_t text_bytes)
{
    const json_t *value = member(place, key, JSON_STRING);
    if (!value)
        return false;
    const char *found = place->file->text(value);
    return (size_t)snprintf(text, text_bytes, "%s", found) < text_bytes ||
           complain(place->file->cause, "has \"%s\" for \"%s%s\", which takes at most %zu bytes",
                    SHOWN(found), place->prefix, key, text_bytes - 1);
}

static bool enter(const struct json_place *place, const char *key, const json_t *value,
                  struct json_place *object)
{
    *object = (struct json_place){place->file, typed(place, key, value, JSON_OBJECT), ""};
    snprintf(object->prefix, sizeof object->prefix, "%.30s.", key);
    return object->object != NULL;
}

bool json_read_object(const struct json_place *place, const char *key, struct json_place *object)
{
    return enter(place, key, place->file->member(place->object, key), object);
}

bool json_read_list(const struct json_place *place, const char *key, size_t most,
                    json_element_reader *read_element, void *context)
{
    const json_t *list = member(place, key, JSON_ARRAY);
    if (!list)
        return false;
    const size_t length = place->file->length(list);
    if (length > most)
        return complain(place->file->cause, "has %zu \"%s\", but the most is %zu", length, key,
                        most);
    for (size_t i = 0; i < length; i++) {
        char name[48];
        snprintf(name, sizeof name, "%s[%zu]", key, i);
        struct json_place element;
        if (!enter(place, name, place->file->element(list, i), &element) ||
            !read_element(&element, i, context))
            return false;
    }
    return true;
}
