#include "config/internal.h"

#include <inttypes.h>
#include <string.h>

#define READ_TEXT(place, owner, field)                                                             \
    json_read_text(place, #field, (owner)->field, sizeof(owner)->field)
#define READ_COUNT(place, owner, field) json_read_count(place, #field, 1, &(owner)->field)

static bool read_format(const struct json_place *top)
{
    uint64_t format = 0;
    return json_read_count(top, "format", 0, &format) &&
           (format == PROFILE_FORMAT ||
            complain(top->file->cause, "has format version %" PRIu64 ", but this Spillway reads %d",
                     format, PROFILE_FORMAT));
}

static bool read_blas(const struct json_place *top, struct blas_identity *blas)
{
    struct json_place place;
    uint64_t threads = 0;
    const bool complete =
        json_read_object(top, "blas", &place) && READ_TEXT(&place, blas, implementation) &&
        READ_TEXT(&place, blas, version) && READ_TEXT(&place, blas, architecture) &&
        READ_TEXT(&place, blas, threading) && json_read_count(top, "threads", 1, &threads);
    blas->threads = (uint32_t)min_u64(threads, UINT32_MAX);
    return complete;
}

static bool read_disk(const struct json_place *place, size_t index, void *context)
{
    struct profile *profile = context;
    struct profile_disk *disk = &profile->disks[index];
    profile->disk_count = index + 1;
    disk->request_ns = 0;
    return READ_TEXT(place, disk, folder) && READ_COUNT(place, disk, read_bytes_per_second) &&
           READ_COUNT(place, disk, write_bytes_per_second) &&
           (!json_has_field(place, "request_ns") || READ_COUNT(place, disk, request_ns));
}

/* Refuses any other letter, since a misspelt word would match no call and nobody would know why. */
static bool check_letters(const struct json_place *place, const char *key, const char *text,
                          const char *letters)
{
    return (*text && strspn(text, letters) == strlen(text)) ||
           complain(place->file->cause, "has \"%s\" for \"%s%s\", which takes only the letters %s",
                    SHOWN(text), place->prefix, key, letters);
}

static bool read_shape(const struct json_place *place, struct profile_shape *shape)
{
    char type[2] = "";
    const bool complete =
        READ_TEXT(place, shape, operation) &&
        check_letters(place, "operation", shape->operation, "abcdefghijklmnopqrstuvwxyz") &&
        json_read_text(place, "type", type, sizeof type) &&
        check_letters(place, "type", type, "sdcz") && READ_TEXT(place, shape, layout) &&
        check_letters(place, "layout", shape->layout, "NTCLRU") && READ_COUNT(place, shape, rows) &&
        READ_COUNT(place, shape, inner) && READ_COUNT(place, shape, columns);
    shape->type = type[0];
    return complete;
}

static bool read_preference(const struct json_place *place, size_t index, void *context)
{
    struct profile *profile = context;
    struct preference *preference = &profile->preferences[index];
    profile->preference_count = index + 1;
    return read_shape(place, &preference->shape) &&
           READ_COUNT(place, preference, preferred_columns) &&
           READ_COUNT(place, preference, preferred_workspace_bytes) &&
           READ_TEXT(place, preference, source);
}

enum profile_result profile_read(const char *path, struct profile *profile, struct complaint *cause)
{
    struct json_file file = {.cause = cause};
    struct json_place top;
    profile->disk_count = 0;
    profile->preference_count = 0;
    const bool complete =
        json_file_open(&file, path, &top) && read_format(&top) && read_blas(&top, &profile->blas) &&
        READ_COUNT(&top, profile, workspace_bytes_per_thread) &&
        READ_COUNT(&top, profile, flops_per_second) &&
        json_read_list(&top, "disks", PROFILE_MOST_DISKS, read_disk, profile) &&
        json_read_list(&top, "preferences", PROFILE_MOST_PREFERENCES, read_preference, profile);
    const enum profile_result failure = file.library ? PROFILE_FAULTY : PROFILE_NO_READER;
    json_file_close(&file);
    return complete ? PROFILE_READ : failure;
}
