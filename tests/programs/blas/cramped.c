/* cramped LIBRARY: opens it, and closes it from a thread that has the smallest stack there is. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <unistd.h>

static void *close_library(void *handle)
{
    volatile char used[2048];
    used[0] = 0;
    return dlclose(handle) + used[0] == 0 ? NULL : handle;
}

int main(int argc, char **argv)
{
    void *handle = dlopen(argv[argc - 1], RTLD_NOW);
    if (!handle)
        errx(1, "%s", dlerror());
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)sysconf(_SC_THREAD_STACK_MIN));
    if (pthread_create(&thread, &attributes, close_library, handle) != 0 ||
        pthread_join(thread, &handle) != 0)
        errx(1, "no thread");
    return handle != NULL;
}
