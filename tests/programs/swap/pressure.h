/* For programs that run under a limit of 32M, and want to be paused or swapped. */
#ifndef SPILLWAY_TESTS_PRESSURE_H
#define SPILLWAY_TESTS_PRESSURE_H

#include "../guest/scenario.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#define PAGE (4 * KIB)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define BALLAST_BYTES (48 * MIB)
/* slow_calls.c holds up a call on a range of this size. */
#define SLOW_CALL_BYTES (3 * MIB + PAGE)

/* The test is skipped on a machine that lacks something. */
static inline void need(bool is_there)
{
    if (!is_there)
        exit(77);
}

static inline void sleep_ms(long count)
{
    struct timespec left = {count / 1000, count % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        ;
}

/* With a gap at each end, so that it merges with no other mapping. */
static inline char *mapped(size_t bytes)
{
    char *start = mmap(NULL, bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mprotect(start + PAGE, bytes, READ_WRITE) == 0);
    return start + PAGE;
}

struct mappings {
    size_t count;
    size_t swapped_bytes; /* in private mappings of a file that has no name */
};

static inline struct mappings mappings_in(const void *start, size_t bytes)
{
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    CHECK(maps != NULL);
    struct mappings found = {0};
    for (char line[4400]; fgets(line, sizeof line, maps);) {
        char *rest = NULL;
        uintptr_t first = strtoull(line, &rest, 16);
        uintptr_t end = strtoull(rest + 1, &rest, 16);
        first = first > (uintptr_t)start ? first : (uintptr_t)start;
        end = end < (uintptr_t)start + bytes ? end : (uintptr_t)start + bytes;
        found.count += first < end;
        if (first < end && rest[4] == 'p' && strstr(rest, "(deleted)"))
            found.swapped_bytes += end - first;
    }
    fclose(maps);
    return found;
}

static inline size_t swapped_bytes(const void *start, size_t bytes)
{
    return mappings_in(start, bytes).swapped_bytes;
}

/* Writes to more memory than the limit, slowly enough for the helper to keep up. */
static inline void press(void)
{
    char *ballast = mapped(BALLAST_BYTES);
    for (size_t at = 0; at < BALLAST_BYTES; at += MIB) {
        fill(ballast + at, MIB, at);
        sleep_ms(2);
    }
    for (size_t at = 0; at < BALLAST_BYTES; at += 8 * MIB)
        CHECK(holds(ballast + at, PAGE, at));
    CHECK(munmap(ballast - PAGE, BALLAST_BYTES + 2 * PAGE) == 0);
}

/* Three quarters of the range are then swapped. The policy may keep some of it resident. */
static inline void press_out(const void *start, size_t bytes)
{
    for (int tries = 0; swapped_bytes(start, bytes) < bytes / 4 * 3; tries++) {
        CHECK(tries < 40);
        press();
    }
}

static inline char *swapped(size_t bytes, uint64_t seed)
{
    char *start = fill(mapped(bytes), bytes, seed);
    press_out(start, bytes);
    return start;
}

/* Every thread has been paused at least once by the time that this returns. */
static inline void be_paused(void)
{
    CHECK(munmap(swapped(4 * MIB, 1) - PAGE, 4 * MIB + 2 * PAGE) == 0);
}

static inline pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

static inline void *join(pthread_t thread)
{
    void *result = NULL;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

static inline void handle(int signal, void (*handler)(int), int flags)
{
    CHECK(sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
          0);
}

/* It binds the calling thread, and what that starts. */
static inline void install_filter(struct sock_filter *code, unsigned short length)
{
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){length, code}) == 0);
}

/* The text is empty if the file can't be read. */
static inline void read_text(const char *path, char *text, size_t bytes)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t length = read(fd, text, bytes - 1);
    text[length > 0 ? length : 0] = '\0';
    close(fd);
}

/* The first child of any thread of a process that has the helper's name; or 0. */
static inline pid_t helper_of(pid_t process)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/*/children", process);
    glob_t lists = {0};
    glob(path, 0, NULL, &lists);
    pid_t found = 0;
    for (size_t i = 0; i < lists.gl_pathc && !found; i++) {
        char children[256] = "";
        read_text(lists.gl_pathv[i], children, sizeof children);
        char *rest = children;
        for (long child = 0; !found && (child = strtol(rest, &rest, 10)) > 0;) {
            char name[32] = "";
            snprintf(path, sizeof path, "/proc/%ld/comm", child);
            read_text(path, name, sizeof name);
            found = strcmp(name, "spillway-pause\n") == 0 ? (pid_t)child : 0;
        }
    }
    globfree(&lists);
    return found;
}

#endif
