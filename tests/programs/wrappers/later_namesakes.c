/* A program that opens a plugin twice. That needs a library whose symbols have names of libc's. */
#include <dlfcn.h>
#include <stdio.h>

double close(double a, double b);
double step(void);

#if defined(LIBRARY)

KIND int accept = 40;

double close(double a, double b)
{
    return ++accept + a * b;
}

#elif defined(PLUGIN)

extern KIND int accept;

double step(void)
{
    accept += 5;
    return close(2, 3);
}

#else

int main(int argc, char **argv)
{
    for (int i = 0; i < 2; i++) {
        void *const plugin = dlopen(argv[argc - 1], RTLD_LAZY);
        if (!plugin)
            return puts(dlerror()) != EOF;
        printf("%g\n", ((__typeof__(&step))dlsym(plugin, "step"))());
        dlclose(plugin);
    }
}

#endif
