/* What the programs in this folder share. */
#ifndef SPILLWAY_TESTS_PAUSES_H
#define SPILLWAY_TESTS_PAUSES_H

#include "../swap/pressure.h"
#include "pauser.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { LONG_S = 600, LONG_MS = LONG_S * 1000 };

static inline bool pauses_are(const char *kind)
{
    const char *value = getenv("PAUSES");
    return value && strcmp(value, kind) == 0;
}

static inline void see_pauses(void)
{
    if (pauses_are("library"))
        be_paused();
    if (!pauses_are("constant"))
        return;
    if (!pauser_is_running())
        pauser_start();
    for (const long before = pauser.pauses; pauser.pauses < before + 3;)
        sleep_ms(1);
}

static inline long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline struct timespec span_of(long ms)
{
    return (struct timespec){ms / 1000, ms % 1000 * 1000000};
}

static inline void set_timeouts(int fd, long ms)
{
    const struct timeval span = {ms / 1000, ms % 1000 * 1000};
    CHECK(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &span, sizeof span) == 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &span, sizeof span) == 0);
}

/* Leaves no room to write. */
static inline void stuff(int fd)
{
    static const char zeroes[4096];
    CHECK(fcntl(fd, F_SETFL, O_NONBLOCK) == 0);
    while (write(fd, zeroes, sizeof zeroes) > 0)
        ;
    CHECK(fcntl(fd, F_SETFL, 0) == 0);
}

/* The call that a thread of ours sleeps in, and its arguments; or -1. */
static inline long call_of(pid_t tid, unsigned long words[6])
{
    char path[64];
    char text[256];
    char *rest = text;
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", tid);
    read_text(path, text, sizeof text);
    const long number = strtol(text, &rest, 10);
    if (rest == text)
        return -1;
    for (size_t i = 0; i < 6; i++)
        words[i] = strtoul(rest, &rest, 16);
    return number;
}

/* A number from a task's status file, such as "TracerPid:". */
static inline long status_of(pid_t tid, const char *key)
{
    char path[64];
    char text[4096];
    snprintf(path, sizeof path, "/proc/%d/status", tid);
    read_text(path, text, sizeof text);
    const char *line = strstr(text, key);
    CHECK(line != NULL);
    return strtol(line + strlen(key), NULL, 10);
}

#endif
