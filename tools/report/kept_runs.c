/* Each kept run is a folder of records, named "END-PID-HOST" after its process that ended badly. */
#include "tools/report/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_RUNS = 16, MOST_RECORDS = 8, END_DIGITS = 20 };

static bool is_own_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

static bool find_home(char path[PATH_MAX])
{
    const char *state = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (state && *state == '/')
        return snprintf(path, PATH_MAX, "%s/spillway", state) < PATH_MAX;
    return home && *home == '/' &&
           snprintf(path, PATH_MAX, "%s/.local/state/spillway", home) < PATH_MAX;
}

/* Under sudo, $HOME may be another user's, who could not remove what we made there. */
static bool make_own_folder(char *path)
{
    char *slash = strrchr(path, '/');
    if (access(path, F_OK) != 0 && slash && slash > path) {
        *slash = '\0';
        const bool has_parent = make_own_folder(path);
        *slash = '/';
        if (has_parent)
            mkdir(path, S_IRWXU);
    }
    return is_own_folder(path);
}

static int is_kept_run(const struct dirent *entry)
{
    return strspn(entry->d_name, "0123456789") == END_DIGITS && entry->d_name[END_DIGITS] == '-';
}

/* Newest first, for as long as `visit` says so. It gets the path, and what follows the time. */
static void visit_runs(const char *home, bool (*visit)(const char *, const char *, void *),
                       void *context)
{
    struct dirent **entries = NULL;
    bool goes_on = true;
    for (int i = scandir(home, &entries, is_kept_run, alphasort); i-- > 0;) {
        char path[PATH_MAX];
        if (goes_on && snprintf(path, sizeof path, "%s/%s", home, entries[i]->d_name) < PATH_MAX)
            goes_on = visit(path, entries[i]->d_name + END_DIGITS + 1, context);
        free(entries[i]);
    }
    free(entries);
}

static bool remove_if_old(const char *path, const char *name, void *count)
{
    (void)name;
    if (++*(size_t *)count > MOST_RUNS)
        folder_remove(path, open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return true;
}

/* Most of a record is zeroes, which become holes. */
static bool copy_sparsely(int from, int to)
{
    static const char zeroes[RECORD_ALIGNMENT];
    char block[sizeof zeroes];
    off_t offset = 0;
    ssize_t bytes = 0;
    for (; (bytes = read(from, block, sizeof block)) > 0; offset += bytes) {
        if (memcmp(block, zeroes, (size_t)bytes) != 0 &&
            pwrite(to, block, (size_t)bytes, offset) != bytes)
            return false;
    }
    return bytes == 0 && ftruncate(to, offset) == 0;
}

static bool copy_record(const struct record *record, const char *folder, size_t number)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%zu.rec", folder, number);
    const int from = open(record->path, O_RDONLY | O_CLOEXEC);
    const int to = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool is_done = from >= 0 && to >= 0 && copy_sparsely(from, to);
    if (from >= 0)
        close(from);
    is_done &= to >= 0 && close(to) == 0;
    if (!is_done)
        unlink(path);
    return is_done;
}

bool kept_runs_add(const struct run *run, const struct record *chief)
{
    const struct stored_process *process = &chief->base->process;
    char home[PATH_MAX];
    char folder[PATH_MAX];
    if (!find_home(home) || !make_own_folder(home) ||
        snprintf(folder, sizeof folder, "%s/%0*" PRIu64 "-%" PRId32 "-%s", home, END_DIGITS,
                 add_u64(process->start_unix_ns, chief->base->latest.time_ns), process->pid,
                 path_last_part(process->host)) >= PATH_MAX ||
        (mkdir(folder, S_IRWXU) != 0 && errno != EEXIST))
        return false;
    if (!copy_record(chief, folder, 0)) {
        rmdir(folder);
        return false;
    }
    /* Those that were killed come first. A copy of a live one would look killed. */
    size_t count = 1;
    for (int abrupt = 1; abrupt >= 0; abrupt--) {
        for (size_t i = 0; i < run->count && count < MOST_RECORDS; i++) {
            const struct record *record = run->records[i];
            if (record != chief && ending_is_abrupt(record) == abrupt && !record->is_live &&
                !record->was_replaced && run_shows(run, record))
                count += copy_record(record, folder, count);
        }
    }
    visit_runs(home, remove_if_old, &(size_t){0});
    return true;
}

/* Under `mpirun spillway run`, each rank of the job was kept by a run of its own. */
static bool add_if_of_last(const char *path, const char *name, void *context)
{
    struct run *run = context;
    char host[sizeof((struct stored_process *)NULL)->host] = "";
    gethostname(host, sizeof host - 1);
    char *end = NULL;
    const long pid = strtol(name, &end, 10);
    struct run found = {0};
    if (*end != '-' || strcmp(end + 1, path_last_part(host)) != 0 ||
        !run_add_path(&found, path, &(struct complaint){""}))
        return true;
    if (run->count == 0) {
        *run = found;
        run->chosen_pid = (pid_t)pid;
        return run_main_record(run)->base->process.rank >= 0;
    }
    if (strcmp(found.records[0]->base->process.job, run->records[0]->base->process.job) == 0)
        run_add_path(run, path, &(struct complaint){""});
    run_free(&found);
    return true;
}

bool run_add_last(struct run *run)
{
    char home[PATH_MAX];
    if (find_home(home) && is_own_folder(home))
        visit_runs(home, add_if_of_last, run);
    return run->count > 0;
}

/* A process that outlives the run may add a file at any moment. */
void folder_remove(const char *path, int fd)
{
    enum { ATTEMPTS = 8 };
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries) {
        if (fd >= 0)
            close(fd);
        return;
    }
    for (int attempt = 0; attempt < ATTEMPTS && rmdir(path) != 0; attempt++) {
        rewinddir(entries);
        for (const struct dirent *entry; (entry = readdir(entries));)
            unlinkat(fd, entry->d_name, 0);
    }
    closedir(entries);
}
