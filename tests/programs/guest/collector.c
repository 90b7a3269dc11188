/*
 * Stops its threads by a signal, as the Boehm collector does. One of them is often stopped inside
 * malloc(), while the other frees a large block from the same arena, or forks if there is an
 * argument. The collector maps memory meanwhile.
 */
#include "scenario.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

enum { COLLECTIONS = 2000 };

static sem_t answered;
static atomic_bool world_is_stopped;
static void *_Atomic handed_over;

static void stop(int signal)
{
    const int saved_errno = errno;
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGUSR2);
    if (signal == SIGUSR2)
        return;
    sem_post(&answered);
    while (world_is_stopped)
        sigsuspend(&others);
    sem_post(&answered);
    errno = saved_errno;
}

static void *produce(void *unused)
{
    for (;;) {
        if (!handed_over)
            handed_over = malloc(2 * MIB);
        for (int i = 0; i < 200; i++)
            free(opaque(malloc(5000)));
    }
    return unused;
}

static void *consume(void *unused)
{
    for (;; usleep(20))
        free(atomic_exchange(&handed_over, NULL));
    return unused;
}

static void *keep_forking(void *unused)
{
    for (;;) {
        const pid_t child = fork();
        if (child == 0)
            _exit(0);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            ;
    }
    return unused;
}

static void tell_both(const pthread_t threads[2], int signal)
{
    world_is_stopped = signal == SIGUSR1;
    pthread_kill(threads[0], signal);
    pthread_kill(threads[1], signal);
    sem_wait(&answered);
    sem_wait(&answered);
}

int main(int count, char **words)
{
    (void)words;
    struct sigaction action = {.sa_handler = stop};
    sigaddset(&action.sa_mask, SIGUSR2);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    sem_init(&answered, 0, 0);
    pthread_t threads[2];
    CHECK(pthread_create(&threads[0], NULL, produce, NULL) == 0);
    CHECK(pthread_create(&threads[1], NULL, count > 1 ? keep_forking : consume, NULL) == 0);
    for (int i = 0; i < COLLECTIONS; i++) {
        usleep(100);
        tell_both(threads, SIGUSR1);
        if (i % 100 == 0)
            munmap(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MIB);
        tell_both(threads, SIGUSR2);
    }
    puts("collected");
    fflush(stdout);
    _exit(0);
}
