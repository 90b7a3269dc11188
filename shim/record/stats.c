#include "shim/record/internal.h"

#include "shim/os/threads/threads.h"
#include "shim/record/summary/summary.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_RACES = 1000, FIRST_UNCOMMON_FD = 256 };

static struct descriptor first_stderr; /* not ours to close */
static struct descriptor kept_stderr;
static atomic_bool has_tried_to_keep;

/* What a forked child had when it began. In any other process, all are 0. */
static struct {
    uint64_t rss_bytes, tracked_bytes, spilled_bytes;
} inherited;

/* Too large for a signal's stack. */
static struct contents contents;
static struct output out;

void stats_start(void)
{
    struct stat status;
    if (settings()->stats != STATS_OFF && fstat(STDERR_FILENO, &status) == 0)
        first_stderr = (struct descriptor){
            .open = true, .number = STDERR_FILENO, .device = status.st_dev, .inode = status.st_ino};
}

/* A thread of ours must not take, even for a moment, the number that the program expects next. */
static int copy_stderr(void)
{
    const int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, FIRST_UNCOMMON_FD);
    return fd >= 0 || private_fd_is_needed()
               ? fd
               : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

void stats_keep_stderr(void)
{
    if (has_tried_to_keep || atomic_exchange(&has_tried_to_keep, true) ||
        settings()->stats != STATS_AUTO)
        return;
    const struct reentry_guard guard = reentry_guard_begin();
    if (descriptor_get(&first_stderr) >= 0)
        kept_stderr = descriptor_keep(copy_stderr());
    reentry_guard_end(guard);
}

static struct rusage own_usage(void)
{
    struct rusage usage = {0};
    RAW(SYS_getrusage, RUSAGE_SELF, &usage);
    return usage;
}

void stats_after_fork_in_child(void)
{
    descriptor_close(&kept_stderr);
    has_tried_to_keep = false;
    inherited.rss_bytes = (uint64_t)own_usage().ru_maxrss * KIB;
    inherited.tracked_bytes = store.base ? store.base->peak_tracked_bytes : 0;
    inherited.spilled_bytes = store.base ? store.base->peak_spilled_bytes : 0;
}

/* Then its parent tells all that there is. Pages that it has copied show only as faults. */
static bool has_only_inherited(void)
{
    const bool was_notable = inherited.spilled_bytes > 0 ||
                             max_u64(inherited.rss_bytes, inherited.tracked_bytes) >= NOTABLE_BYTES;
    if (!was_notable || base_has_events(store.base) ||
        store.base->peak_spilled_bytes > inherited.spilled_bytes)
        return false;
    const struct rusage usage = own_usage();
    const uint64_t grown_bytes =
        max_u64(sub_u64((uint64_t)usage.ru_maxrss * KIB, inherited.rss_bytes),
                sub_u64(store.base->peak_tracked_bytes, inherited.tracked_bytes));
    const uint64_t faulted_bytes = (uint64_t)(usage.ru_minflt + usage.ru_majflt) * page_bytes();
    return max_u64(grown_bytes, faulted_bytes) < NOTABLE_BYTES / 2;
}

/* Descriptor 2 may by now be a file that the program has opened for its own data. */
static int stderr_descriptor(void)
{
    const int fd = descriptor_get(&first_stderr);
    return fd >= 0 ? fd : descriptor_get(&kept_stderr);
}

/* A failed write of ours must not change how the program ends. */
static void start_output(int fd)
{
    out.fd = fd;
    out.error = 0;
    out.raises_no_signal = true;
    out.length = 0;
}

static void write_to_descriptor(int fd, bool as_json)
{
    contents.base = store.base;
    contents.rings = store.rings;
    contents.ring_count = __atomic_load_n(&store.ring_count, __ATOMIC_ACQUIRE);
    contents_add_up(&contents);
    start_output(fd);
    if (as_json) {
        struct json json = {.out = &out};
        contents_json_open(&json);
        json_open(&json, NULL, '{');
        contents_json_members(&json, &contents);
        json_close(&json, '}');
        json_close(&json, ']');
        json_close(&json, '}');
    } else {
        summary_write(&out, &contents);
        if (store.path[0] && !settings()->record_is_temporary)
            summary_more(&out, store.path);
    }
    output_flush(&out);
}

/* Such as /dev/stdout, a pipe, or an empty file from mktemp. -1 for anything else. */
static int open_ready_made(const char *name)
{
    struct stat status;
    if (lstat(name, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size > 0))
        return -1;
    const int fd = open(name, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return -1;
    fcntl(fd, F_SETFL, O_APPEND);
    if (!S_ISREG(status.st_mode) ||
        (flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 && status.st_size == 0))
        return fd;
    close(fd);
    return -1;
}

/* Returns 0 or an errno value, as do take_name() and write_file(). */
static int write_and_close(int fd, const char *name)
{
    const char *dot = strrchr(name, '.');
    write_to_descriptor(fd, dot && ascii_is_word(dot, ".json"));
    return close(fd) != 0 ? errno : out.error;
}

/*
 * What has the name is moved aside, so the last process to end has it. A job's shells and helpers
 * must not displace its solver, so a process with nothing to tell only takes a name that is free.
 */
static int take_name(const char *draft, const char *name)
{
    for (int race = 0; !file_rename_if_free(draft, name); race++) {
        if (errno != EEXIST || race == MOST_RACES)
            return errno;
        if (!base_is_notable(store.base) || has_only_inherited())
            return unlink(draft);
        if (!file_move_aside(name, 1) && errno != ENOENT)
            return errno;
    }
    return 0;
}

static int write_file(const char *name)
{
    static char draft[PATH_MAX + 32];
    int fd = open_ready_made(name);
    if (fd >= 0)
        return write_and_close(fd, name);
    struct stat status;
    if (lstat(name, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EACCES;
    snprintf(draft, sizeof draft, "%s.%d.part", name, store.pid);
    fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno;
    int error = write_and_close(fd, name);
    if (error == 0)
        error = take_name(draft, name);
    if (error != 0)
        unlink(draft);
    return error;
}

static void write_to_named_file(void)
{
    static char name[PATH_MAX];
    const int error = process_file_name(&store.base->process, settings()->stats_file, name)
                          ? write_file(name)
                          : ENAMETOOLONG;
    if (error == 0)
        return;
    start_output(stderr_descriptor());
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
    return (store.base && base_is_notable(store.base)) || getrusage(RUSAGE_SELF, &usage) != 0 ||
           (uint64_t)usage.ru_maxrss * KIB >= NOTABLE_BYTES;
}

bool stats_may_be_due(void)
{
    const enum stats_mode mode = settings()->stats;
    return mode == STATS_FILE || (mode == STATS_AUTO && may_be_notable());
}

void stats_say(const char *words)
{
    struct output line = {.fd = stderr_descriptor(), .raises_no_signal = true};
    output_add(&line, "spillway: ");
    output_shown(&line, words);
    output_add(&line, "\n");
    output_flush(&line);
}

void stats_write(void)
{
    if (!stats_may_be_due())
        return;
    if (store.base->process.version[0] == '\0')
        process_describe(store.base);
    if (!store.path[0])
        sampler_finish();
    if (settings()->stats == STATS_FILE)
        write_to_named_file();
    else if (base_is_notable(store.base) && !run_notes_hand_over_summary() &&
             !has_only_inherited() && stderr_descriptor() >= 0)
        write_to_descriptor(stderr_descriptor(), false);
}
