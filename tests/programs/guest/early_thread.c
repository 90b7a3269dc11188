/* A library whose constructor starts a thread, which counts in a large static array until exit. */
#include "scenario.h"

#include <pthread.h>
#include <stdatomic.h>
#include <threads.h>

enum { STRIDE = 1024, COUNTERS = 4096 };

static volatile int counters[COUNTERS * STRIDE * 2];
static atomic_int passes;
static atomic_bool must_stop;
static atomic_bool has_stopped;

static int count(void *unused)
{
    (void)unused;
    for (; !must_stop; passes++)
        for (size_t i = 0; i < COUNTERS; i++)
            counters[i * STRIDE]++;
    has_stopped = true;
    return 0;
}

static void *count_in_pthread(void *unused)
{
    count(unused);
    return unused;
}

/* C11's threads do not pass through pthread_create(). */
__attribute__((constructor)) static void start(void)
{
    if (getenv("C11_THREAD"))
        CHECK(thrd_create(&(thrd_t){0}, count, NULL) == thrd_success);
    else
        CHECK(pthread_create(&(pthread_t){0}, NULL, count_in_pthread, NULL) == 0);
    while (passes == 0)
        usleep(100);
}

__attribute__((destructor)) static void finish(void)
{
    for (must_stop = true; !has_stopped;)
        usleep(100);
    for (size_t i = 0; i < COUNTERS; i++)
        CHECK(counters[i * STRIDE] == passes);
    puts(is_on_disk((const void *)&counters[(size_t)COUNTERS * STRIDE]) ? "disk" : "memory");
}
