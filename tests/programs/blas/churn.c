/* churn LIBRARY...: each has a thread that opens it, runs its main() and closes it, many times. */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>

enum { MOST_THREADS = 8, ROUNDS = 200 };

static void *use(void *path)
{
    for (int round = 0; round < ROUNDS; round++) {
        void *handle = dlopen(path, round % 2 ? RTLD_NOW : RTLD_LAZY);
        if (!handle || ((int (*)(void))dlsym(handle, "main"))() != 0 || dlclose(handle) != 0)
            errx(1, "%s: %s", (const char *)path, dlerror());
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    int count = 0;
    for (; count + 1 < argc && count < MOST_THREADS; count++)
        if (pthread_create(&threads[count], NULL, use, argv[count + 1]) != 0)
            errx(1, "no thread");
    while (count > 0)
        pthread_join(threads[--count], NULL);
    return 0;
}
