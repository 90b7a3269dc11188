/* Prints how much of its timeout the kernel has been told is spent, for a wait that pauses have
 * cut. */
#include "tests/programs/swap/pressure.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

enum { LONG_MS = 1000000, WAITED_MS = 1500 };

static atomic_long waiter;

static void *wait_long(void *unused)
{
    struct epoll_event event;
    waiter = syscall(SYS_gettid);
    epoll_wait(epoll_create1(0), &event, 1, LONG_MS);
    return unused;
}

/* -1 unless it is in that call. */
static long timeout_ms(void)
{
    char path[64];
    char line[256] = "";
    snprintf(path, sizeof path, "/proc/self/task/%ld/syscall", (long)waiter);
    FILE *file = fopen(path, "r");
    if (!file)
        return -1;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    long words[5] = {0}; /* its number, and four arguments */
    for (size_t i = 0; rest && i < sizeof words / sizeof *words; i++)
        words[i] = strtol(rest, &rest, 0);
    return words[0] == SYS_epoll_wait || words[0] == SYS_epoll_pwait ? words[4] : -1;
}

int main(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_long, NULL) == 0);
    while (timeout_ms() < 0)
        sleep_ms(1);
    sleep_ms(WAITED_MS);
    swapped(4 * MIB, 1);
    long left_ms = -1;
    while ((left_ms = timeout_ms()) < 0)
        sleep_ms(1);
    printf("%ld\n", LONG_MS - left_ms);
}
