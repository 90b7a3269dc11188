/*
 * The first mapping of a large file waits for the helper to start. A handler jumps out of that
 * mmap(), and large allocations must still be able to go to disk afterwards.
 */
#include "tests/programs/guest/scenario.h"

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

static sigjmp_buf target;

static void jump(int signal)
{
    siglongjmp(target, signal);
}

int main(void)
{
    const int fd = fileno(tmpfile());
    CHECK(ftruncate(fd, 256 * MIB) == 0 && signal(SIGALRM, jump) != SIG_ERR);
    if (sigsetjmp(target, true) == 0) {
        ualarm(200, 0);
        CHECK(mmap(NULL, 256 * MIB, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED);
        for (;;)
            pause();
    }
    char *large = opaque(malloc(256 * MIB));
    CHECK(is_on_disk(large));
    free(large);
    return 0;
}
