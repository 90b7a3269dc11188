/* pauser.c makes raw system calls, so the library would not swap a program that had it. */
#include "pauser.h"

#include <stdlib.h>

struct pauser pauser;

void pauser_start(void)
{
    abort();
}

bool pauser_is_running(void)
{
    return false;
}
