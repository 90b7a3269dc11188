/*
 * loads STEP...: opens, closes and runs libraries as it is told. Handles count from 0.
 *
 *   open HOW PATH   HOW has any of the words now, global, deep and noload
 *   fail HOW PATH   the same, but it must not open
 *   aside HOW PATH  opens it from a thread of its own
 *   run N           calls the main() of that library, or of a dependency
 *   close N
 *   gone PATH       checks that it is not loaded
 *   starve          leaves the process no address space to map
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { MOST_LIBRARIES = 16 };

static void *open_as(void *argument)
{
    char *const *words = argument;
    const char *how = words[0];
    return dlopen(words[1], (strstr(how, "now") ? RTLD_NOW : RTLD_LAZY) |
                                (strstr(how, "global") ? RTLD_GLOBAL : 0) |
                                (strstr(how, "deep") ? RTLD_DEEPBIND : 0) |
                                (strstr(how, "noload") ? RTLD_NOLOAD : 0));
}

static void *open_aside(char **words)
{
    pthread_t thread;
    void *handle = NULL;
    if (pthread_create(&thread, NULL, open_as, words) != 0 || pthread_join(thread, &handle) != 0)
        errx(1, "no thread");
    return handle;
}

int main(int argc, char **argv)
{
    void *handles[MOST_LIBRARIES] = {0};
    int count = 0, status = 0;
    setvbuf(stdout, NULL, _IONBF, 0);
    for (char **word = argv + 1; word < argv + argc && count < MOST_LIBRARIES && status == 0;) {
        const char *step = *word++;
        if (strcmp(step, "open") == 0 || strcmp(step, "aside") == 0) {
            if (!(handles[count++] = *step == 'o' ? open_as(word) : open_aside(word)))
                errx(1, "%s: %s", word[1], dlerror());
            word += 2;
        } else if (strcmp(step, "fail") == 0) {
            status = open_as(word) != NULL;
            word += 2;
        } else if (strcmp(step, "run") == 0) {
            status = ((int (*)(void))dlsym(handles[strtol(*word++, NULL, 10)], "main"))();
        } else if (strcmp(step, "close") == 0) {
            status = dlclose(handles[strtol(*word++, NULL, 10)]);
        } else if (strcmp(step, "gone") == 0) {
            status = dlopen(*word++, RTLD_LAZY | RTLD_NOLOAD) != NULL;
        } else {
            status = setrlimit(RLIMIT_AS, &(struct rlimit){0, 0});
        }
    }
    return status;
}
