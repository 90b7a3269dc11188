/* Preloaded after Spillway: no time passes, so nothing that waits for its turn ever comes due. */
#include <time.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){.tv_sec = 1000};
    return 0;
}
