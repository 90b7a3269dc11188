/* host LIBRARY:LIBRARY... ARGUMENT...: loads all privately, as Python does, and runs each main().
 */
#include <dlfcn.h>
#include <err.h>
#include <string.h>

enum { MOST_LIBRARIES = 8 };

int main(int argc, char **argv)
{
    void *handles[MOST_LIBRARIES];
    int count = 0, status = 0;
    for (char *list = argv[1]; list && count < MOST_LIBRARIES; count++)
        if (!(handles[count] = dlopen(strsep(&list, ":"), RTLD_LAZY | RTLD_LOCAL)))
            errx(1, "%s", dlerror());
    for (int i = 0; i < count; i++) {
        int (*entry)(int, char **) = (int (*)(int, char **))dlsym(handles[i], "main");
        status |= entry ? entry(argc - 1, argv + 1) : 1;
    }
    return status;
}
