/* Preloaded after Spillway: makes each reading of the budget as slow as on a crowded host. */
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int mincore(void *start, size_t bytes, unsigned char *resident)
{
    usleep(10000);
    return (int)syscall(SYS_mincore, start, bytes, resident);
}
