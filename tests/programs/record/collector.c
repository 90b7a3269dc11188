/* Stops its threads with a signal, again and again, as Boehm's and Mono's collectors do. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 2, COLLECTIONS = 3000, REGION_BYTES = 256 * 1024 };

static sem_t answers, restarts;
static atomic_bool is_done;

static void wait_for(sem_t *semaphore)
{
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): it takes no lock in glibc */
    while (sem_wait(semaphore) != 0)
        ;
}

static void stand_still(int number)
{
    (void)number;
    sem_post(&answers);
    wait_for(&restarts);
    sem_post(&answers);
}

static void *map_region(void)
{
    return mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void *work(void *argument)
{
    while (!is_done) {
        munmap(map_region(), REGION_BYTES);
        void *volatile block = malloc(100000);
        free(block);
    }
    return argument;
}

int main(void)
{
    pthread_t threads[THREADS];
    sem_init(&answers, 0, 0);
    sem_init(&restarts, 0, 0);
    signal(SIGUSR1, stand_still);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (int collection = 0; collection < COLLECTIONS; collection++) {
        void *garbage = map_region();
        usleep(50);
        for (int i = 0; i < THREADS; i++)
            pthread_kill(threads[i], SIGUSR1);
        for (int i = 0; i < THREADS; i++)
            wait_for(&answers);
        munmap(garbage, REGION_BYTES);
        for (int i = 0; i < THREADS; i++)
            sem_post(&restarts);
        for (int i = 0; i < THREADS; i++)
            wait_for(&answers);
    }
    is_done = 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
