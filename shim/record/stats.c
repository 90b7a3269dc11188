#include "shim/record/stats.h"

#include "shim/record/file.h"
#include "shim/record/process.h"
#include "shim/record/sampler.h"
#include "shim/record/store.h"
#include "shim/record/summary.h"
#include "shim/record/view_json.h"
#include "shim/system/clock.h"
#include "shim/system/message.h"
#include "shim/system/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_RACES = 1000 };

static struct descriptor first_stderr; /* not ours to close */
static struct descriptor kept_stderr;
static atomic_bool has_tried_to_keep;

/* Too large for a signal's stack. */
static struct view view;
static struct output out;

void stats_start(void)
{
    struct stat status;
    if (settings()->stats != STATS_OFF && fstat(STDERR_FILENO, &status) == 0)
        first_stderr = (struct descriptor){true, STDERR_FILENO, status.st_dev, status.st_ino};
}

void stats_keep_stderr(void)
{
    if (has_tried_to_keep || atomic_exchange(&has_tried_to_keep, true) ||
        settings()->stats != STATS_AUTO)
        return;
    const int saved_errno = errno;
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    if (descriptor_get(&first_stderr) >= 0)
        kept_stderr = descriptor_keep(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
}

void stats_after_fork_in_child(void)
{
    descriptor_close(&kept_stderr);
    has_tried_to_keep = false;
}

/* Descriptor 2 may by now be a file that the program has opened for its own data. */
static int stderr_descriptor(void)
{
    const int fd = descriptor_get(&first_stderr);
    return fd >= 0 ? fd : descriptor_get(&kept_stderr);
}

static void write_stats(int fd, bool as_json)
{
    view.base = store.base;
    view.rings = store.rings;
    view.ring_count = __atomic_load_n(&store.ring_count, __ATOMIC_ACQUIRE);
    view_add_up(&view);
    out.fd = fd;
    if (as_json) {
        struct json json = {.out = &out};
        view_json_open(&json);
        json_open(&json, NULL, '{');
        view_json_members(&json, &view);
        json_close(&json, '}');
        view_json_close(&json);
    } else {
        summary_write(&out, &view, settings()->record_is_temporary ? "" : store.path);
    }
    output_flush(&out);
}

/*
 * What has the name is moved aside, so the last process to end has it. A job's shells and helpers
 * must not displace its solver, so a process with nothing to tell only takes a name that is free.
 */
static int create_stats_file(const char *name, bool is_notable)
{
    for (int race = 0; race < MOST_RACES; race++) {
        struct stat status;
        const int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd >= 0 || errno != EEXIST)
            return fd;
        if (lstat(name, &status) != 0)
            continue;
        /* Such as /dev/stdout, a pipe, or a file from mktemp. */
        const uint64_t changed_ns =
            (uint64_t)status.st_ctim.tv_sec * SECOND_NS + (uint64_t)status.st_ctim.tv_nsec;
        const bool is_ready_made =
            status.st_size == 0 && changed_ns < store.base->process.start_unix_ns;
        if (!S_ISREG(status.st_mode) || is_ready_made)
            return open(name, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
        errno = EEXIST;
        if (!is_notable || (!file_move_aside(name, 1) && errno != ENOENT))
            break;
    }
    return -1;
}

static void give_to_file(bool is_notable)
{
    static char name[PATH_MAX];
    errno = ENAMETOOLONG;
    const int fd = process_file_name(&store.base->process, settings()->stats_file, name)
                       ? create_stats_file(name, is_notable)
                       : -1;
    int error = errno;
    if (fd >= 0) {
        const char *dot = strrchr(name, '.');
        fcntl(fd, F_SETFL, O_APPEND);
        write_stats(fd, dot && strcasecmp(dot, ".json") == 0);
        error = close(fd) != 0 ? errno : out.error;
    }
    if (error == 0 || (error == EEXIST && !is_notable))
        return;
    out = (struct output){.fd = stderr_descriptor()};
    output_add(&out, "spillway: can't write the stats to ");
    output_shown(&out, name);
    output_add(&out, ": %s.\n  Fix: set SPILLWAY_STATS to a file that you can write to.\n",
               error_text(error));
    output_flush(&out);
}

/* Most processes of a job are shells, which should not pay for reading the kernel's files. */
static bool may_be_notable(void)
{
    struct rusage usage;
    return base_is_notable(store.base) || getrusage(RUSAGE_SELF, &usage) != 0 ||
           (uint64_t)usage.ru_maxrss * KIB >= NOTABLE_BYTES;
}

void stats_give(void)
{
    const enum stats_mode mode = settings()->stats;
    if (mode == STATS_OFF || (mode == STATS_AUTO && !may_be_notable()))
        return;
    if (store.base->process.version[0] == '\0')
        process_describe(store.base);
    if (!store.path[0])
        sampler_finish();
    if (mode == STATS_FILE)
        give_to_file(base_is_notable(store.base));
    else if (base_is_notable(store.base) && stderr_descriptor() >= 0)
        write_stats(stderr_descriptor(), false);
}
