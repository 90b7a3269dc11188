/* thread_locals LIBRARY...: opens them all, and uses the thread-local variable of every fifth. */
#include <dlfcn.h>
#include <stdio.h>

#ifdef LIBRARY

static _Thread_local int uses;

int use(void);

int use(void)
{
    return ++uses;
}

#else

int main(int argc, char **argv)
{
    int uses = 0;
    for (int i = 1; i < argc; i++) {
        void *const library = dlopen(argv[i], RTLD_NOW);
        if (i % 5 == 0)
            uses += ((int (*)(void))dlsym(library, "use"))();
    }
    printf("%d\n", uses);
}

#endif
