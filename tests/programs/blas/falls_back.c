/* falls_back LIBRARY...: opens the first that can be bound at once, and says why not the others. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *const library = dlopen(argv[i], RTLD_NOW | RTLD_GLOBAL);
        if (library)
            return ((int (*)(int, char **))dlsym(library, "main"))(1, argv);
        puts(dlerror());
    }
    return 1;
}
