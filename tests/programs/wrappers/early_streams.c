/* A library that uses a stream while it is being relocated, and a program that needs it. */
#include <dlfcn.h>
#include <stdio.h>

int answer(void);

#ifdef LIBRARY
static int chosen(void)
{
    return 42;
}

__attribute__((used)) static __typeof__(chosen) *choose(void)
{
    return ferror(stderr) ? NULL : chosen;
}

static int indirect(void) __attribute__((ifunc("choose")));

int answer(void)
{
    return indirect();
}
#else
int main(void)
{
    printf("%d %d\n", answer(), (void *)fgetc == dlsym(RTLD_DEFAULT, "fgetc"));
}
#endif
