#include "tools/calibrate/internal.h"

#include "shim/record/summary/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void put_blas(struct json *json, const struct blas_identity *blas)
{
    json_open(json, "blas", '{');
    json_put_text(json, "implementation", blas->implementation);
    json_put_text(json, "version", blas->version);
    json_put_text(json, "architecture", blas->architecture);
    json_put_text(json, "threading", blas->threading);
    json_close(json, '}');
}

static void put_disk(struct json *json, const struct profile_disk *disk)
{
    if (!utf8_is_valid(disk->folder)) {
        message("leaving out %s, whose name is not UTF-8.", SHOWN(disk->folder));
        return;
    }
    json_open(json, NULL, '{');
    json_put_text(json, "folder", disk->folder);
    json_put_count(json, "read_bytes_per_second", disk->read_bytes_per_second);
    json_put_count(json, "write_bytes_per_second", disk->write_bytes_per_second);
    if (disk->request_ns > 0)
        json_put_count(json, "request_ns", disk->request_ns);
    json_close(json, '}');
}

static void put_preference(struct json *json, const struct preference *preference)
{
    const struct profile_shape *shape = &preference->shape;
    json_open(json, NULL, '{');
    json_put_text(json, "operation", shape->operation);
    json_put_text(json, "type", (const char[]){shape->type, '\0'});
    json_put_text(json, "layout", shape->layout);
    json_put_count(json, "rows", shape->rows);
    json_put_count(json, "inner", shape->inner);
    json_put_count(json, "columns", shape->columns);
    json_put_count(json, "preferred_columns", preference->preferred_columns);
    json_put_count(json, "preferred_workspace_bytes", preference->preferred_workspace_bytes);
    json_put_text(json, "source",
                  utf8_is_valid(preference->source) ? preference->source : "record");
    json_close(json, '}');
}

static void put_profile(struct json *json, const struct profile *profile)
{
    json_open(json, NULL, '{');
    json_put_count(json, "format", PROFILE_FORMAT);
    put_blas(json, &profile->blas);
    json_put_count(json, "threads", profile->blas.threads);
    json_put_count(json, "workspace_bytes_per_thread", profile->workspace_bytes_per_thread);
    json_put_count(json, "flops_per_second", profile->flops_per_second);
    json_open(json, "disks", '[');
    for (size_t i = 0; i < profile->disk_count; i++)
        put_disk(json, &profile->disks[i]);
    json_close(json, ']');
    json_open(json, "preferences", '[');
    for (size_t i = 0; i < profile->preference_count; i++)
        put_preference(json, &profile->preferences[i]);
    json_close(json, ']');
    json_close(json, '}');
}

static void refuse(const char *path, const char *cause)
{
    message("can't write the profile %s: %s.\n  Fix: give --output a file that you can write.",
            SHOWN(path), cause);
}

/* A new file beside `path`. -1 after an explanation. */
static int open_draft(const char *path, char draft[PATH_MAX])
{
    struct stat status;
    if (!*path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode))) {
        refuse(path, "it is not a regular file");
        return -1;
    }
    errno = ENAMETOOLONG;
    const bool fits = snprintf(draft, PATH_MAX, "%s.%d", path, (int)getpid()) < PATH_MAX;
    const int fd = fits ? open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE) : -1;
    if (fd < 0)
        refuse(path, error_text(errno));
    return fd;
}

bool profile_can_write(const char *path)
{
    char draft[PATH_MAX];
    const int fd = open_draft(path, draft);
    if (fd < 0)
        return false;
    close(fd);
    unlink(draft);
    return true;
}

bool profile_write(const struct profile *profile, const char *path)
{
    char draft[PATH_MAX];
    struct output out = {.fd = open_draft(path, draft)};
    if (out.fd < 0)
        return false;
    put_profile(&(struct json){.out = &out}, profile);
    const bool is_complete = output_flush(&out);
    if (close(out.fd) == 0 && is_complete && rename(draft, path) == 0)
        return true;
    refuse(path, error_text(is_complete ? errno : out.error));
    unlink(draft);
    return false;
}
