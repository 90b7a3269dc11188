/* Many threads that each make one large allocation and end. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>

enum { ROUNDS = 3000, THREADS = 4, BLOCK_BYTES = 2 << 20 };

static void *allocate_once(void *unused)
{
    // cppcheck-suppress unusedAllocatedMemory ; the call is what is timed
    void *volatile block = malloc(BLOCK_BYTES);
    free(block);
    return unused;
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            if (pthread_create(&threads[i], NULL, allocate_once, NULL) != 0)
                errx(1, "no thread");
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    return 0;
}
