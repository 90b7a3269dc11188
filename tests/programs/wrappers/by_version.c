/* A library wraps fopen() and finds glibc's by its version, after the program's first dlopen(). */
#include <dlfcn.h>
#include <stdio.h>

#ifdef LIBRARY

FILE *fopen(const char *restrict path, const char *restrict mode)
{
    puts(path);
    return ((__typeof__(&fopen))dlvsym(RTLD_DEFAULT, "fopen", "GLIBC_2.2.5"))(path, mode);
}

#else

int main(void)
{
    return !dlopen("libm.so.6", RTLD_NOW) || !fopen("/dev/null", "r");
}

#endif
