/* Like fakeroot, it answers some calls itself. It passes clone() and fgetc() on. */
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>

int capset(void)
{
    return puts("capset") < 0;
}

int mlockall(void)
{
    return puts("mlockall") < 0;
}

int munlockall(void)
{
    return puts("munlockall") < 0;
}

int fgetc(FILE *stream)
{
    __typeof__(fgetc) *const next = dlsym(RTLD_NEXT, "fgetc");
    puts("fgetc");
    return next(stream);
}

int clone(int (*run)(void *), void *stack, int flags, void *argument, ...)
{
    __typeof__(clone) *const next = dlsym(RTLD_NEXT, "clone");
    puts("clone");
    return next(run, stack, flags, argument);
}
