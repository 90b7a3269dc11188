/*
 * monitor REPORT SPILL_FOLDER TIMEOUT_SECONDS COMMAND...
 *
 * Runs a command, measures it from outside, and writes the figures to REPORT as JSON. The command's
 * output is passed on. Lines "begin" and "end" in it mark "the call", which is measured apart.
 */
#include "shim/record/summary/summary.h"
#include "tools/bench/monitor/footprint.h"

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Sampling takes at most one part in SAMPLING_SHARE of one core, for each of its two kinds. */
enum { SAMPLING_SHARE = 100, BLOCK_BYTES = 512 };
static const double SHORTEST_GAP_SECONDS = 0.005;
static const double ORPHAN_PATIENCE_SECONDS = 2;

struct totals {
    double seconds;
    uint64_t read_bytes, written_bytes;
};

struct watch {
    struct subject subject;
    struct totals call, call_start;
    uint64_t anonymous_before_call_bytes;
    uint64_t peak_footprint_bytes;
    uint64_t samples;
    double helper_seconds; /* of processor time, at the last sample that saw it */
    double next_sample_seconds, next_file_count_seconds;
    char line[8];
    size_t line_length;
    bool timed_out;
};

static double seconds_of(struct timespec time)
{
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double seconds_on(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return seconds_of(time);
}

static double now_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

/* When to repeat work that began at `cpu_start` on our own CPU clock. */
static double next_turn(double cpu_start)
{
    const double gap = SAMPLING_SHARE * (seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_start);
    return now_seconds() + (gap > SHORTEST_GAP_SECONDS ? gap : SHORTEST_GAP_SECONDS);
}

static void sample_helper_time(struct watch *watch)
{
    const pid_t helper = (pid_t)process_field(watch->subject.helper_thread, "status", "Tgid:");
    clockid_t clock = 0;
    struct timespec time;
    if (helper != 0 && clock_getcpuclockid(helper, &clock) == 0 && clock_gettime(clock, &time) == 0)
        watch->helper_seconds = seconds_of(time);
}

static void sample(struct watch *watch)
{
    if (now_seconds() >= watch->next_file_count_seconds) {
        const double cpu_start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
        subject_count_other_files(&watch->subject);
        watch->next_file_count_seconds = next_turn(cpu_start);
    }
    const double cpu_start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    subject_find_helper(&watch->subject);
    sample_helper_time(watch);
    const uint64_t bytes = subject_footprint_bytes(&watch->subject);
    if (bytes > watch->peak_footprint_bytes)
        watch->peak_footprint_bytes = bytes;
    watch->samples++;
    watch->next_sample_seconds = next_turn(cpu_start);
}

static struct totals totals_now(struct subject *subject)
{
    return (struct totals){now_seconds(), subject_disk_bytes(subject, "read_bytes:"),
                           subject_disk_bytes(subject, "write_bytes:")};
}

static void take_line(struct watch *watch)
{
    if (strcmp(watch->line, "begin") == 0) {
        watch->call_start = totals_now(&watch->subject);
        watch->anonymous_before_call_bytes =
            process_field(watch->subject.pid, "status", "RssAnon:") * KIB;
    } else if (strcmp(watch->line, "end") == 0) {
        const struct totals end = totals_now(&watch->subject);
        watch->call.seconds += end.seconds - watch->call_start.seconds;
        watch->call.read_bytes += end.read_bytes - watch->call_start.read_bytes;
        watch->call.written_bytes += end.written_bytes - watch->call_start.written_bytes;
    }
}

/* False at the end of the output. */
static bool pass_output(struct watch *watch, int fd)
{
    char text[4096];
    const ssize_t length = read(fd, text, sizeof text);
    for (ssize_t i = 0; i < length; i++) {
        putchar(text[i]);
        if (text[i] == '\n') {
            watch->line[watch->line_length] = '\0';
            watch->line_length = 0;
            take_line(watch);
        } else if (watch->line_length + 1 < sizeof watch->line) {
            watch->line[watch->line_length++] = text[i];
        }
    }
    return length > 0;
}

static pid_t start(char **command, int *output_fd)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        err(1, "pipe");
    const pid_t pid = fork();
    if (pid < 0)
        err(1, "fork");
    if (pid == 0) {
        setpgid(0, 0);
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(ends[1], STDOUT_FILENO);
        execvp(command[0], command);
        err(127, "%s", command[0]);
    }
    close(ends[1]);
    *output_fd = ends[0];
    return pid;
}

static void follow_to_exit(struct watch *watch, int output_fd, double deadline_seconds)
{
    struct pollfd events[] = {{output_fd, POLLIN, 0},
                              {(int)syscall(SYS_pidfd_open, watch->subject.pid, 0), POLLIN, 0}};
    if (events[1].fd < 0)
        err(1, "pidfd_open (Linux 5.3 or later is needed)");
    while (events[0].revents || !events[1].revents) {
        if (now_seconds() >= watch->next_sample_seconds)
            sample(watch);
        if (now_seconds() >= deadline_seconds && !watch->timed_out) {
            watch->timed_out = true;
            kill(-watch->subject.pid, SIGKILL);
        }
        const int wait_ms = (int)(1e3 * (watch->next_sample_seconds - now_seconds()));
        poll(events, 2, wait_ms > 0 ? wait_ms + 1 : 1);
        if (events[0].revents && !pass_output(watch, output_fd))
            events[0].fd = -1;
    }
}

/* The kernel's counts of disk traffic, with those of any helper that outlived its program. */
static struct rusage usage_of_all(void)
{
    const double deadline_seconds = now_seconds() + ORPHAN_PATIENCE_SECONDS;
    for (pid_t reaped = 0; reaped >= 0 && now_seconds() < deadline_seconds;) {
        reaped = waitpid(-1, NULL, WNOHANG | __WALL);
        if (reaped == 0)
            poll(NULL, 0, 1);
    }
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    return usage;
}

static double processor_seconds(const struct rusage *usage)
{
    return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
           1e-6 * (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec);
}

static void finish(const struct watch *watch, const char *path, double start_seconds)
{
    int status = 0;
    struct rusage usage;
    if (wait4(watch->subject.pid, &status, 0, &usage) < 0)
        err(1, "wait4");
    const double wall_seconds = now_seconds() - start_seconds;
    const uint64_t rss_bytes = (uint64_t)usage.ru_maxrss * KIB;
    const struct rusage all = usage_of_all();

    struct output out = {.fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (out.fd < 0)
        err(1, "%s", path);
    struct json json = {.out = &out};
    json_open(&json, NULL, '{');
    json_put_signed(&json, "status", WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
    json_put_flag(&json, "timed_out", watch->timed_out);
    json_put_decimal(&json, "wall_seconds", wall_seconds);
    json_put_decimal(&json, "call_seconds", watch->call.seconds);
    json_put_count(&json, "peak_rss_bytes", rss_bytes);
    json_put_count(&json, "peak_footprint_bytes",
                   watch->peak_footprint_bytes > rss_bytes ? watch->peak_footprint_bytes
                                                           : rss_bytes);
    json_put_count(&json, "anonymous_before_call_bytes", watch->anonymous_before_call_bytes);
    json_put_count(&json, "read_bytes", (uint64_t)all.ru_inblock * BLOCK_BYTES);
    json_put_count(&json, "written_bytes", (uint64_t)all.ru_oublock * BLOCK_BYTES);
    json_put_count(&json, "call_read_bytes", watch->call.read_bytes);
    json_put_count(&json, "call_written_bytes", watch->call.written_bytes);
    json_put_count(&json, "major_faults", (uint64_t)all.ru_majflt);
    json_put_decimal(&json, "processor_seconds", processor_seconds(&all));
    json_put_decimal(&json, "helper_seconds", watch->helper_seconds);
    json_put_count(&json, "samples", watch->samples);
    json_close(&json, '}');
    if (!output_flush(&out) || close(out.fd) != 0)
        err(1, "%s", path);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        errx(2, "usage: monitor REPORT SPILL_FOLDER TIMEOUT_SECONDS COMMAND...");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const double start_seconds = now_seconds();
    int output_fd = -1;
    struct watch watch = {.subject = {.pid = start(argv + 4, &output_fd), .spill_folder = argv[2]}};
    follow_to_exit(&watch, output_fd, start_seconds + strtod(argv[3], NULL));
    finish(&watch, argv[1], start_seconds);
    return 0;
}
