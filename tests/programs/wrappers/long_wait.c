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
    long number = -1;
    unsigned long timeout = 0;
    snprintf(path, sizeof path, "/proc/self/task/%ld/syscall", (long)waiter);
    FILE *file = fopen(path, "r");
    const bool is_read = file && fscanf(file, "%ld %*x %*x %*x %lx", &number, &timeout) == 2;
    if (file)
        fclose(file);
    return is_read && (number == SYS_epoll_wait || number == SYS_epoll_pwait) ? (long)timeout : -1;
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
