#include "tools/calibrate/profile_writer.h"

#include "config/complaint.h"
#include "shim/os/message.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *disk_json(const struct profile_disk *disk)
{
    return json_pack("{ss sI sI}", "folder", disk->folder, "read_bytes_per_second",
                     (json_int_t)disk->read_bytes_per_second, "write_bytes_per_second",
                     (json_int_t)disk->write_bytes_per_second);
}

static json_t *preference_json(const struct preference *preference)
{
    const struct profile_shape *shape = &preference->shape;
    json_t *source = json_string(preference->source); /* NULL unless it is UTF-8 */
    return json_pack("{ss ss# ss sI sI sI sI sI so}", "operation", shape->operation, "type",
                     &shape->type, 1, "layout", shape->layout, "rows", (json_int_t)shape->rows,
                     "inner", (json_int_t)shape->inner, "columns", (json_int_t)shape->columns,
                     "preferred_columns", (json_int_t)preference->preferred_columns,
                     "preferred_workspace_bytes", (json_int_t)preference->preferred_workspace_bytes,
                     "source", source ? source : json_string("record"));
}

static json_t *profile_json(const struct profile *profile)
{
    json_t *disks = json_array();
    for (size_t i = 0; i < profile->disk_count; i++)
        if (json_array_append_new(disks, disk_json(&profile->disks[i])) != 0)
            message("leaving out %s, whose name is not UTF-8.", SHOWN(profile->disks[i].folder));
    json_t *preferences = json_array();
    for (size_t i = 0; i < profile->preference_count; i++)
        json_array_append_new(preferences, preference_json(&profile->preferences[i]));
    const struct blas_identity *blas = &profile->blas;
    return json_pack("{si s{ss ss ss ss} sI sI sI so so}", "format", PROFILE_FORMAT, "blas",
                     "implementation", blas->implementation, "version", blas->version,
                     "architecture", blas->architecture, "threading", blas->threading, "threads",
                     (json_int_t)blas->threads, "workspace_bytes_per_thread",
                     (json_int_t)profile->workspace_bytes_per_thread, "flops_per_second",
                     (json_int_t)profile->flops_per_second, "disks", disks, "preferences",
                     preferences);
}

static bool refuse(const char *path, const char *cause)
{
    message("can't write the profile %s: %s.\n  Fix: give --output a file that you can write.",
            SHOWN(path), cause);
    return false;
}

/* A new file beside `path`. NULL after an explanation. */
static FILE *open_draft(const char *path, char draft[PATH_MAX])
{
    struct stat status;
    if (!*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        refuse(path, "it is not a regular file");
        return NULL;
    }
    errno = ENAMETOOLONG;
    const bool fits = snprintf(draft, PATH_MAX, "%s.%d", path, (int)getpid()) < PATH_MAX;
    FILE *file = fits ? fopen(draft, "wxe") : NULL;
    if (!file)
        refuse(path, error_text(errno));
    return file;
}

bool profile_can_write(const char *path)
{
    char draft[PATH_MAX];
    FILE *file = open_draft(path, draft);
    if (!file)
        return false;
    fclose(file);
    unlink(draft);
    return true;
}

bool profile_write(const struct profile *profile, const char *path)
{
    char draft[PATH_MAX];
    FILE *file = open_draft(path, draft);
    if (!file)
        return false;
    json_t *document = profile_json(profile);
    bool written =
        document && json_dumpf(document, file, JSON_INDENT(2)) == 0 && fputc('\n', file) != EOF;
    json_decref(document);
    written = fclose(file) == 0 && written && rename(draft, path) == 0;
    if (!written) {
        refuse(path, error_text(errno));
        unlink(draft);
    }
    return written;
}
