/* A wrapper of munlockall() whose address is chosen at load time, as glibc does for memcpy(). */
#include <stdio.h>

static int wrapper(void)
{
    puts("chosen");
    return 0;
}

static __attribute__((used)) int (*choose(void))(void)
{
    return wrapper;
}

int munlockall(void) __attribute__((ifunc("choose")));
