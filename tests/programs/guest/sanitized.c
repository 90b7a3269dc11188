/* Usage: sanitized [overflow]. Allocates, starts a thread and forks, under a sanitizer. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BYTES = 64 << 20 };

static void *fill(void *block)
{
    return memset(block, 1, BYTES);
}

int main(int count, char **words)
{
    (void)words;
    char *block = malloc(BYTES);
    pthread_t thread;
    if (!block || pthread_create(&thread, NULL, fill, block) != 0)
        abort();
    pthread_join(thread, NULL);
    int status = 0;
    const pid_t child = fork();
    if (child == 0)
        _exit(block[5]);
    if (child < 0 || waitpid(child, &status, 0) != child)
        abort();
    const int last = BYTES - 2 + count;
    printf("%d %d\n", WEXITSTATUS(status), block[last]);
    free(block);
    return 0;
}
