/*
 * Stops its threads by a signal, as the Boehm collector does. One of them is often stopped inside
 * malloc(), while the others do what the arguments name. With none, one frees a large block from
 * the same arena. The collector maps memory meanwhile.
 */
#include "scenario.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#ifdef ODD_SIGNALS
enum { STOP = SIGVTALRM, RESUME = SIGWINCH };
#else
enum { STOP = SIGUSR1, RESUME = SIGUSR2 };
#endif

enum { COLLECTIONS = 2000, LEAST_FORKS = 20, THREADS_MOST = 4 };

static sem_t answered;
static atomic_bool world_is_stopped;
static void *_Atomic handed_over;
static atomic_int forks = LEAST_FORKS;

/* A thread may count its stops twice: here, and in a large block. */
static __thread volatile long stops;
static __thread volatile long *volatile stops_in_block;

static void stop(int signal)
{
    const int saved_errno = errno;
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, RESUME);
    if (signal == RESUME)
        return;
    if (stops_in_block) {
        ++*stops_in_block;
        stops++;
    }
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

static void *keep_allocating(void *unused)
{
    for (;;)
        free(opaque(malloc(MEDIUM)));
    return unused;
}

static void fork_and_compare(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(stops_in_block && *stops_in_block != stops);
    CHECK(succeeds(child));
    forks++;
}

static void *keep_forking(void *unused)
{
    for (;;)
        fork_and_compare();
    return unused;
}

/* The block is new each time, since a fork may leave the last one private. */
static void *keep_forking_with_block(void *counts_stops)
{
    for (;;) {
        long *block = opaque(calloc(1, MEDIUM));
        CHECK(is_placed_as_expected(block));
        stops = 0;
        stops_in_block = counts_stops ? block : NULL;
        fork_and_compare();
        stops_in_block = NULL;
        free(block);
    }
    return NULL;
}

static pthread_t threads[THREADS_MOST];
static int thread_count;

static void start(void *(*run)(void *), void *argument)
{
    CHECK(thread_count < THREADS_MOST &&
          pthread_create(&threads[thread_count++], NULL, run, argument) == 0);
}

static void start_named(const char *name)
{
    if (strcmp(name, "allocate") == 0) {
        start(keep_allocating, NULL);
    } else {
        forks = 0;
        start(strcmp(name, "fork") == 0 ? keep_forking : keep_forking_with_block,
              strcmp(name, "fork_and_count") == 0 ? &forks : NULL);
    }
}

static void send_to(int index, int signal)
{
#ifdef QUEUES_SIGNALS
    pthread_sigqueue(threads[index], signal, (union sigval){0});
#else
    pthread_kill(threads[index], signal);
#endif
}

static void tell_all(int signal)
{
    world_is_stopped = signal == STOP;
    for (int i = 0; i < thread_count; i++)
        send_to(i, signal);
    for (int i = 0; i < thread_count; i++)
        sem_wait(&answered);
}

/* As a collector does whose own heap is a large block. */
static void change_pages(char *block)
{
    CHECK(mprotect(block, MIB, PROT_READ) == 0 &&
          mprotect(block, MIB, PROT_READ | PROT_WRITE) == 0);
    CHECK(madvise(fill(block, 4 * KIB, 1), 4 * KIB, MADV_DONTNEED) == 0 && is_zero(block, 4 * KIB));
    CHECK(madvise(block, MIB, MADV_DONTDUMP) == 0);
}

int main(int count, char **words)
{
    struct sigaction action = {.sa_handler = stop};
    sigaddset(&action.sa_mask, RESUME);
    sigaction(STOP, &action, NULL);
    sigaction(RESUME, &action, NULL);
    sem_init(&answered, 0, 0);
    char *heap = getenv("CHANGES_PAGES") ? valloc(LARGE) : NULL;
    start(produce, NULL);
    if (count == 1)
        start(consume, NULL);
    for (int i = 1; i < count; i++)
        start_named(words[i]);
    const int collections = getenv("EXPECT_SPILL") ? COLLECTIONS / 10 : COLLECTIONS;
    for (int i = 0; i < collections || forks < LEAST_FORKS; i++) {
        usleep(100);
        tell_all(STOP);
        if (i % 100 == 0)
            munmap(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MIB);
        if (heap && i % 10 == 0)
            change_pages(heap);
        tell_all(RESUME);
    }
    puts("collected");
    fflush(stdout);
    _exit(0);
}
