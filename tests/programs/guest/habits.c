/* Ordinary things that a program may do while its memory is spilled. */
#include "product.h"

#include <link.h>
#include <pthread.h>
#include <stdatomic.h>

static void callocs_after_a_temporary(void)
{
    for (int round = 0; round < 30; round++)
        free(filled(16 * MIB, 1));
    CHECK(is_zero(calloc(1, 1000 * MIB), 16 * MIB));
}

static pthread_mutex_t interpreter_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool has_begun, has_ended;

static int wait_for_the_lock(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)info, (void)size, (void)unused;
    has_begun = true;
    pthread_mutex_lock(&interpreter_lock);
    pthread_mutex_unlock(&interpreter_lock);
    return 1;
}

static void *list_libraries(void *unused)
{
    dl_iterate_phdr(wait_for_the_lock, NULL);
    return unused;
}

static pthread_t begun(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    while (!has_begun)
        usleep(100);
    return thread;
}

/* As when one Python thread lists the libraries through a callback, and another has the GIL. */
static void allocates_while_the_loader_waits(void)
{
    void *block = filled(LARGE, 1);
    pthread_mutex_lock(&interpreter_lock);
    const pthread_t lister = begun(list_libraries, NULL);
    free(block);
    block = filled(LARGE, 2);
    usleep(200000); /* for our own threads to come round */
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(succeeds(child));
    pthread_mutex_unlock(&interpreter_lock);
    pthread_join(lister, NULL);
    free(block);
}

static void *exit_when_cancelled(void *unused)
{
    (void)unused;
    has_begun = true;
    pthread_cancel(pthread_self());
    _exit(0);
}

static void exits_when_cancelled(void)
{
    void *block = filled(LARGE, 1);
    pthread_join(begun(exit_when_cancelled, NULL), NULL);
    free(block);
    puts("the process outlived _exit()");
}

/* The three matrices lie one after another, and are all zero. */
static void multiply(double *matrices, int order, int depth)
{
    const double one = 1;
    double *b = matrices + (size_t)order * depth;
    dgemm_("N", "N", &order, &order, &depth, &one, matrices, &order, b, &depth, &one,
           b + (size_t)order * depth, &order);
}

static void *multiply_at_length(void *matrices)
{
    has_begun = true;
    multiply(matrices, 2500, 12000);
    has_ended = true;
    return NULL;
}

/* The long call is one block, with a hundred times the work of the short one. */
static void multiplies_beside_a_long_call(void)
{
    double *matrices = calloc(600, MIB);
    CHECK(matrices != NULL);
    const pthread_t long_call = begun(multiply_at_length, matrices);
    usleep(200000);
    multiply(matrices + 560 * MIB / sizeof *matrices, 900, 900);
    CHECK(!has_ended);
    pthread_join(long_call, NULL);
    free(matrices);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(callocs_after_a_temporary),
                                                SCENARIO(allocates_while_the_loader_waits),
                                                SCENARIO(exits_when_cancelled),
                                                SCENARIO(multiplies_beside_a_long_call),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
