#include "tools/cli/internal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* "PID LIMIT JOB_LIMIT SLURM_LIMIT JOB", as the run began. */
#define NOTE_OF_RUN ".run"

enum { NOTE_BYTES = 160 };

static bool read_note(const char *folder, const char *name, char text[NOTE_BYTES])
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const ssize_t length = readlink(path, text, NOTE_BYTES - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* A reader finds the old note or the new one. Returns 0 or an errno value. */
static int replace_note(const char *folder, const char *name, const char *text)
{
    char path[PATH_MAX + 32];
    char draft[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    snprintf(draft, sizeof draft, "%s.%d", path, (int)getpid());
    if (symlink(text, draft) == 0 && rename(draft, path) == 0)
        return 0;
    const int error = errno;
    unlink(draft);
    return error;
}

void run_note_write(const char *folder, const char *outer_folder, uint64_t slurm_bytes)
{
    char text[NOTE_BYTES];
    const char *job = variable_get(VARIABLE_JOB);
    if (outer_folder[0] && read_note(outer_folder, NOTE_OF_LIMITS, text))
        replace_note(folder, NOTE_OF_LIMITS, text);
    snprintf(text, sizeof text, "%d %" PRIu64 " %" PRIu64 " %" PRIu64 " %.63s", (int)getpid(),
             settings()->limit_bytes, settings()->job_limit_bytes, slurm_bytes, job ? job : "");
    replace_note(folder, NOTE_OF_RUN, text);
}

static struct own_limits changes_in(const char *folder)
{
    char text[NOTE_BYTES];
    return read_note(folder, NOTE_OF_LIMITS, text) ? own_limits_parse(text)
                                                   : (struct own_limits){0};
}

static struct own_limits changed_by(struct own_limits limits, struct own_limits change)
{
    return (struct own_limits){change.each_bytes ? change.each_bytes : limits.each_bytes,
                               change.job_bytes ? change.job_bytes : limits.job_bytes};
}

bool run_note_read(const char *folder, struct run_note *note)
{
    char text[NOTE_BYTES];
    struct stat status;
    if (!strstr(folder, "/" RUN_FOLDER_PREFIX) || lstat(folder, &status) != 0 ||
        status.st_uid != getuid() || !read_note(folder, NOTE_OF_RUN, text))
        return false;
    const char *job = text;
    for (int spaces = 0; spaces < 4 && *job;)
        spaces += *job++ == ' ';
    const struct own_limits first = {kernel_number_after(text, 1), kernel_number_after(text, 2)};
    *note = (struct run_note){.pid = (pid_t)kernel_number(text),
                              .limits = changed_by(first, changes_in(folder)),
                              .slurm_bytes = kernel_number_after(text, 3)};
    snprintf(note->job, sizeof note->job, "%.63s", job);
    return true;
}

int run_note_change_limits(const char *folder, struct own_limits change)
{
    char text[NOTE_BYTES];
    const struct own_limits all = changed_by(changes_in(folder), change);
    snprintf(text, sizeof text, "%" PRIu64 " %" PRIu64, all.each_bytes, all.job_bytes);
    return replace_note(folder, NOTE_OF_LIMITS, text);
}
