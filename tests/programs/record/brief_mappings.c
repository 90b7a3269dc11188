/* Maps 20,000 arenas that it unmaps at once, and then 200 MiB of them that it keeps. */
#include <string.h>
#include <sys/mman.h>

enum { ARENA_BYTES = 256 << 10 };

#define ARENA mmap(0, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)

static __attribute__((noipa)) void brief(void)
{
    munmap(ARENA, ARENA_BYTES);
}

static __attribute__((noipa)) void lasting(void)
{
    *(volatile char *)memset(ARENA, 1, ARENA_BYTES) = 1;
}

int main(void)
{
    for (int i = 0; i < 20000; i++)
        brief();
    for (int i = 0; i < 800; i++)
        lasting();
    return 0;
}
