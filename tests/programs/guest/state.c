/* What belongs to the program: descriptors, signals, cancellation, and the way that it ends. */
#include "product.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

enum { DESCRIPTORS = 1000, EXIT_CHOSEN = 42 };

static void work(void)
{
    multiply_and_check(1100, 1100, 2, 1100);
}

static void closes_and_reuses_every_descriptor(void)
{
    struct product product = product_make(1100, 1100, 2, 1100);
    product_add(&product);
    closefrom(3);
    const int own = memfd_create("own", 0);
    for (int fd = 3; fd < DESCRIPTORS; fd++)
        CHECK(dup2(own, fd) == fd);
    product_add(&product);
    const pid_t child = fork();
    product_add(&product);
    CHECK(product_is_right(&product));
    product_free(&product);
    work();
    struct stat status;
    for (int fd = 3; fd < DESCRIPTORS; fd++)
        CHECK(fstat(fd, &status) == 0 && status.st_size == 0 && status.st_blocks == 0);
    CHECK(child == 0 || succeeds(child));
}

static void gets_the_lowest_descriptor(void)
{
    void *block = filled(LARGE, 1);
    for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC;) {
        for (int i = 0; i < 1000; i++)
            CHECK(dup(STDIN_FILENO) == 3 && close(3) == 0);
    }
    free(block);
}

static double seconds_now(void)
{
    struct timespec now;
    CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A thread that opened its files again would take descriptor 3 for a moment, and then close it. */
static void closes_every_descriptor_again_and_again(void)
{
    void *block = filled(LARGE, 1);
    for (const double start = seconds_now(); seconds_now() - start < 0.7;) {
        closefrom(3);
        CHECK(dup(STDIN_FILENO) == 3);
        CHECK(fcntl(3, F_GETFD) == 0);
        usleep(1000);
        for (int fd = 4; fd < DESCRIPTORS; fd++)
            CHECK(fcntl(fd, F_GETFD) < 0);
    }
    free(block);
}

static void passes_no_descriptor_on(void)
{
    work();
    execve("/bin/ls", (char *[]){"ls", "/proc/self/fd", NULL}, (char *[]){NULL});
}

/* A signal that every thread of the program blocks must wait for it. */
static void keeps_its_signals(void)
{
    work();
    sigset_t set;
    struct sigaction action;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &set) == 0 && sigisemptyset(&set));
    for (int number = 1; number < SIGRTMIN; number++)
        CHECK(sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_DFL ||
              action.sa_handler == SIG_IGN);
    sigaddset(&set, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGTERM);
    work();
    CHECK(sigwaitinfo(&set, NULL) == SIGTERM);
}

static void every(long microseconds, void (*handler)(int))
{
    const struct timeval period = {.tv_usec = microseconds};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void only_interrupt(int signal)
{
    (void)signal;
}

static void is_interrupted_all_the_time(void)
{
    every(300, only_interrupt);
    struct product product = product_make(1100, 1100, 2, 1100);
    const pid_t child = fork();
    product_add(&product);
    CHECK(product_is_right(&product) && (child == 0 || succeeds(child)));
}

static void *allocate_while_cancelled(void *reached_the_end)
{
    pthread_cancel(pthread_self());
    void *block = realloc(filled(MEDIUM, 1), LARGE);
    work();
    free(block);
    *(bool *)reached_the_end = true;
    pthread_testcancel();
    return NULL;
}

static void is_cancelled_only_where_it_asks(void)
{
    pthread_t thread;
    void *result = NULL;
    bool reached_the_end = false;
    CHECK(pthread_create(&thread, NULL, allocate_while_cancelled, &reached_the_end) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED && reached_the_end);
    work();
}

static void *outlive(void *main_thread)
{
    pthread_join((pthread_t)main_thread, NULL);
    work();
    printf("flushed at exit");
    return NULL;
}

static void main_leaves_first(void)
{
    pthread_t thread;
    filled(LARGE, 1);
    CHECK(pthread_create(&thread, NULL, outlive, (void *)pthread_self()) == 0);
    pthread_exit(NULL);
}

static void leave_at_once(int signal)
{
    (void)signal;
    _exit(EXIT_CHOSEN);
}

static void ends_by_exit_call(void)
{
    work();
    leave_at_once(0);
}

/* The handler most likely interrupts an allocation. */
static void ends_in_a_handler(void)
{
    work();
    every(20000, leave_at_once);
    for (;;)
        free(opaque(malloc(MEDIUM)));
}

static void ends_by_abort(void)
{
    work();
    abort();
}

static void ends_without_stderr(void)
{
    work();
    fclose(stderr);
    exit(EXIT_CHOSEN);
}

static void ends_with_stderr_broken(void)
{
    int ends[2];
    work();
    CHECK(pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0 && close(ends[0]) == 0);
    exit(EXIT_CHOSEN);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(closes_and_reuses_every_descriptor),
                                                SCENARIO(gets_the_lowest_descriptor),
                                                SCENARIO(closes_every_descriptor_again_and_again),
                                                SCENARIO(passes_no_descriptor_on),
                                                SCENARIO(keeps_its_signals),
                                                SCENARIO(is_interrupted_all_the_time),
                                                SCENARIO(is_cancelled_only_where_it_asks),
                                                SCENARIO(main_leaves_first),
                                                SCENARIO(ends_by_exit_call),
                                                SCENARIO(ends_in_a_handler),
                                                SCENARIO(ends_by_abort),
                                                SCENARIO(ends_without_stderr),
                                                SCENARIO(ends_with_stderr_broken),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
