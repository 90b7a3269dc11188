/* Processes that are made in unusual ways, or at awkward moments, by one that has large arrays. */
#include "scenario.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <linux/sched.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>

static char *array;

static int act_as_child(void *unused)
{
    (void)unused;
    CHECK(holds(array, LARGE, 1) && holds(fill(array, LARGE, 2), LARGE, 2));
    free(array);
    CHECK(holds(filled(LARGE, 3), LARGE, 3) && holds(filled(MEDIUM, 4), MEDIUM, 4));
    _exit(0);
}

static pid_t by_bare_fork(void)
{
    return _Fork();
}

static pid_t by_fork_call(void)
{
    return (pid_t)syscall(SYS_fork);
}

static pid_t by_clone_call(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

static pid_t by_clone3_call(void)
{
    struct clone_args arguments = {.exit_signal = SIGCHLD};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

static pid_t by_clone(void)
{
    static char stack[256 * KIB] __attribute__((aligned(16)));
    return clone(act_as_child, stack + sizeof stack, SIGCHLD, NULL);
}

static pid_t by_clone_on_a_large_stack(void)
{
    static char *stack;
    stack = malloc(LARGE);
    return clone(act_as_child, stack + LARGE, SIGCHLD, NULL);
}

static int only_write(void *unused)
{
    (void)unused;
    _exit(!holds(array, LARGE, 1) || !fill(array, LARGE, 2));
}

static pid_t by_clone_that_is_awaited(void)
{
    static char stack[256 * KIB] __attribute__((aligned(16)));
    return clone(only_write, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL);
}

static void every_way_gives_a_copy(void)
{
    pid_t (*const ways[])(void) = {by_bare_fork,
                                   by_fork_call,
                                   by_clone_call,
                                   by_clone3_call,
                                   by_clone,
                                   by_clone_on_a_large_stack,
                                   by_clone_that_is_awaited};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        array = filled(LARGE, 1);
        CHECK(is_placed_as_expected(array));
        const pid_t child = ways[i]();
        if (child == 0)
            act_as_child(NULL);
        CHECK(succeeds(child) && holds(array, LARGE, 1));
        free(array);
    }
}

static atomic_bool finished;
static atomic_long turn;

/* The turn on the heap is never behind the array's first word, nor that behind its last. */
static void *count_in_order(void *allocates)
{
    volatile long *words = (long *)array;
    while (!finished) {
        words[0] = ++turn;
        words[LARGE / sizeof *words - 1] = turn;
        if (allocates)
            free(opaque(malloc(4000)));
    }
    return NULL;
}

static bool is_possible_state(void)
{
    const long *words = opaque(array);
    const long last = words[LARGE / sizeof *words - 1];
    return last <= words[0] && words[0] <= turn && turn <= last + 1;
}

static void fork_beside_writer(void *allocates)
{
    pthread_t writer;
    array = calloc(1, LARGE);
    CHECK(is_placed_as_expected(array));
    CHECK(pthread_create(&writer, NULL, count_in_order, allocates) == 0);
    for (int round = 0; round < 6; round++) {
        for (const long before = turn; turn == before;)
            usleep(1000);
        const pid_t child = fork();
        if (child == 0)
            _exit(!is_possible_state());
        CHECK(succeeds(child));
    }
    finished = true;
    pthread_join(writer, NULL);
    CHECK(wait(NULL) == -1 && errno == ECHILD);
}

static void child_sees_one_moment(void)
{
    fork_beside_writer(NULL);
}

/* The thread is often stopped with a lock that fork() needs. */
static void child_sees_one_moment_of_a_thread_that_allocates(void)
{
    fork_beside_writer(&turn);
}

static void *wait_for_word(void *word)
{
    while (*(atomic_int *)word == 0)
        syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL);
    return word;
}

static void fork_and_wait(void)
{
    volatile int on_stack = 1;
    const pid_t child = fork();
    if (child == 0) {
        on_stack = 2;
        _exit(0);
    }
    CHECK(succeeds(child) && on_stack == 1);
}

static void *fork_in_thread(void *unused)
{
    fork_and_wait();
    return unused;
}

static pthread_t start_on_large_stack(void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;
    char *stack = valloc(LARGE);
    CHECK(is_placed_as_expected(stack));
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, LARGE);
    CHECK(pthread_create(&thread, &attributes, run, argument) == 0);
    return thread;
}

/* Another thread waits on a word in the same pool. */
static void from_a_thread_on_a_large_stack(void)
{
    pthread_t waiter;
    atomic_int *word = opaque(calloc(1, LARGE));
    CHECK(pthread_create(&waiter, NULL, wait_for_word, word) == 0);
    usleep(100000);
    pthread_join(start_on_large_stack(fork_in_thread, NULL), NULL);
    *word = 1;
    syscall(SYS_futex, word, FUTEX_WAKE, 1);
    pthread_join(waiter, NULL);
}

/* glibc links the threads that have stacks of the program's, and a child unlinks itself. */
static void beside_a_thread_on_a_large_stack(void)
{
    static atomic_int word;
    const pthread_t waiter = start_on_large_stack(wait_for_word, &word);
    void *const *record = (void *const *)waiter;
    void *before[256];
    usleep(100000);
    memcpy(before, record, sizeof before);
    fork_and_wait();
    CHECK(memcmp(before, opaque((void *)record), sizeof before) == 0);
    word = 1;
    syscall(SYS_futex, &word, FUTEX_WAKE, 1);
    pthread_join(waiter, NULL);
}

static void from_a_coroutine_on_a_large_stack(void)
{
    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = valloc(LARGE), .ss_size = LARGE};
    coroutine.uc_link = &caller;
    CHECK(is_placed_as_expected(coroutine.uc_stack.ss_sp));
    makecontext(&coroutine, fork_and_wait, 0);
    CHECK(swapcontext(&caller, &coroutine) == 0);
}

static volatile sig_atomic_t handled;

static void fork_in_handler(int signal)
{
    (void)signal;
    const int saved_errno = errno;
    fork_and_wait(); // NOLINT(bugprone-signal-handler,cert-sig30-c)
    handled++;
    errno = saved_errno;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000}}, NULL);
}

static void handle_alarms_during(void (*work)(void))
{
    work();
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_in_handler}, NULL) == 0);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 1000}}, NULL);
    while (handled < 30)
        work();
    signal(SIGALRM, SIG_IGN);
}

static void use_large_blocks(void)
{
    char *block = opaque(valloc(LARGE));
    CHECK(block && madvise(block, MIB, MADV_DONTNEED) == 0);
    free(realloc(block, MEDIUM));
}

static void in_a_handler_during_large_allocations(void)
{
    handle_alarms_during(use_large_blocks);
}

static volatile sig_atomic_t prepared;

static void count_preparation(void)
{
    prepared++;
}

/* These are too large for the thread's own cache, so glibc takes its lock if it has threads. */
static void use_small_blocks(void)
{
    free(opaque(malloc(4000)));
}

static void in_a_handler_during_small_allocations(void)
{
    array = filled(LARGE, 1);
    pthread_atfork(count_preparation, NULL, NULL);
    handle_alarms_during(use_small_blocks);
    CHECK(prepared == handled);
}

static void in_a_handler_during_a_fork(void)
{
    array = filled(LARGE, 1);
    handle_alarms_during(fork_and_wait);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    CHECK(!sigismember(&blocked, SIGCHLD));
}

/* setgid() walks glibc's list of threads, which in such a child still has the parent's. */
static void bare_child_spills_and_changes_its_group(void)
{
    array = filled(LARGE, 1);
    usleep(100000);
    const pid_t child = _Fork();
    if (child == 0) {
        alarm(20);
        array = filled(LARGE, 2);
        usleep(100000);
        _exit(setgid(getgid()));
    }
    CHECK(succeeds(child));
}

static void ignore(int signal)
{
    (void)signal;
}

/* The child of a fork in a handler can't start our threads, but this one has to. */
static __attribute__((noinline)) void fork_below_an_old_signal_frame(void)
{
    char untouched[16 * KIB];
    sigset_t only;
    opaque(untouched);
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    const pid_t child = fork();
    if (child == 0) {
        struct stat tasks;
        _exit(getenv("EXPECT_SPILL") &&
              (stat("/proc/self/task", &tasks) != 0 || tasks.st_nlink <= 3));
    }
    opaque(NULL);
    CHECK(succeeds(child));
}

static void after_a_handler_has_returned(void)
{
    array = filled(LARGE, 1);
    signal(SIGUSR1, ignore);
    raise(SIGUSR1);
    fork_below_an_old_signal_frame();
}

static atomic_bool is_walking;

static int allocate_during_walk(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size, (void)unused;
    is_walking = true;
    usleep(300000);
    free(filled(MEDIUM, 2));
    return 1;
}

static void *walk_objects(void *unused)
{
    dl_iterate_phdr(allocate_during_walk, NULL);
    return unused;
}

static void *look_up_symbol(void *library)
{
    return dlsym(library, "puts");
}

/* With such a handler, a fork waits for the look-up, that for the walk, and that for the fork. */
static void while_a_look_up_waits_for_a_thread_that_allocates(void)
{
    pthread_t walker;
    pthread_t asker;
    void *library = dlopen("libc.so.6", RTLD_NOW);
    array = filled(LARGE, 1);
    signal(SIGUSR1, ignore);
    CHECK(pthread_create(&walker, NULL, walk_objects, NULL) == 0);
    while (!is_walking)
        usleep(1000);
    CHECK(pthread_create(&asker, NULL, look_up_symbol, library) == 0);
    usleep(100000);
    fork_and_wait();
    CHECK(pthread_join(walker, NULL) == 0 && pthread_join(asker, NULL) == 0);
}

/* Only with no room for a copy. */
static void daemon_and_forkpty_are_refused(void)
{
    int terminal = -1;
    array = filled(LARGE, 1);
    const int lowest = dup(STDERR_FILENO);
    close(lowest);
    CHECK(daemon(1, 1) == -1 && errno == ENOMEM);
    CHECK(forkpty(&terminal, NULL, NULL, NULL) == -1 && errno == ENOMEM);
    CHECK(_Fork() == -1 && errno == ENOMEM);
    CHECK(wait(NULL) == -1 && errno == ECHILD && dup(STDERR_FILENO) == lowest);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(every_way_gives_a_copy),
        SCENARIO(child_sees_one_moment),
        SCENARIO(child_sees_one_moment_of_a_thread_that_allocates),
        SCENARIO(from_a_thread_on_a_large_stack),
        SCENARIO(beside_a_thread_on_a_large_stack),
        SCENARIO(from_a_coroutine_on_a_large_stack),
        SCENARIO(in_a_handler_during_large_allocations),
        SCENARIO(in_a_handler_during_small_allocations),
        SCENARIO(in_a_handler_during_a_fork),
        SCENARIO(bare_child_spills_and_changes_its_group),
        SCENARIO(after_a_handler_has_returned),
        SCENARIO(while_a_look_up_waits_for_a_thread_that_allocates),
        SCENARIO(daemon_and_forkpty_are_refused),
        {0}};
    return run_scenario(scenarios, argc, argv);
}
