/* Every way to make a process, from one that has large arrays. */
#include "product.h"

#include <linux/futex.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

static void *medium;
static void *large;

static void set_arrays(uint64_t seed)
{
    medium = fill(medium ? medium : malloc(MEDIUM), MEDIUM, seed);
    large = fill(large ? large : malloc(LARGE), LARGE, seed);
}

static bool arrays_hold(uint64_t seed)
{
    return holds(medium, MEDIUM, seed) && holds(large, LARGE, seed);
}

/* It finds what its parent had, and may then do anything with it. */
static void act_as_child(uint64_t seed)
{
    CHECK(arrays_hold(seed) && is_on_disk(large) == (getenv("EXPECT_COPY") != NULL));
    set_arrays(seed + 1);
    CHECK(arrays_hold(seed + 1));
    free(large);
    free(medium);
    CHECK(is_zero(calloc(1, LARGE), LARGE) && holds(filled(MEDIUM, 7), MEDIUM, 7));
    _exit(0);
}

static void fork_and_check(uint64_t seed)
{
    const pid_t child = fork();
    if (child == 0)
        act_as_child(seed);
    CHECK(succeeds(child) && arrays_hold(seed));
}

static void children_have_their_own_copy(void)
{
    set_arrays(1);
    fork_and_check(1);
    const pid_t child = fork();
    if (child == 0) {
        set_arrays(5);
        fork_and_check(5);
        _exit(0);
    }
    CHECK(succeeds(child) && arrays_hold(1));
}

static void parent_moves_on(void)
{
    int go[2];
    CHECK(pipe(go) == 0);
    set_arrays(1);
    const pid_t child = fork();
    if (child == 0 && read(go[0], &(char){0}, 1) == 1)
        act_as_child(1);
    set_arrays(2);
    free(large);
    CHECK(write(go[1], "", 1) == 1 && succeeds(child));
}

static void write_in_prepare(void)
{
    free(filled(LARGE, 9));
    set_arrays(2);
}

static void write_in_child(void)
{
    CHECK(arrays_hold(2));
    set_arrays(3);
}

static void handlers_allocate_and_write(void)
{
    set_arrays(1);
    pthread_atfork(write_in_prepare, NULL, write_in_child);
    const pid_t child = fork();
    if (child == 0)
        act_as_child(3);
    CHECK(succeeds(child) && arrays_hold(2));
}

static atomic_bool finished;

static void *churn(void *unused)
{
    while (!finished) {
        free(opaque(malloc(MEDIUM)));
        free(opaque(malloc(MIB)));
    }
    return unused;
}

static void while_threads_allocate(void)
{
    pthread_t threads[3];
    opaque(malloc(MIB));
    for (size_t i = 0; i < 3; i++)
        CHECK(pthread_create(&threads[i], NULL, churn, NULL) == 0);
    for (int round = 0; round < 16; round++) {
        const pid_t child = fork();
        if (child == 0) {
            multiply_and_check(400, 400, 2, 400);
            _exit(0);
        }
        CHECK(succeeds(child));
    }
    finished = true;
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

/* Only one thread uses each array, so it knows what every page must hold. */
static void *rewrite_and_discard(void *unused)
{
    for (uint64_t seed = 0; !finished; seed++) {
        char *array = fill(valloc(LARGE), LARGE, seed);
        for (uint64_t turn = seed; turn < seed + 3; turn++) {
            CHECK(holds(array, LARGE, turn) && madvise(array, LARGE, MADV_DONTNEED) == 0);
            CHECK(is_zero(array, LARGE));
            fill(array, LARGE, turn + 1);
        }
        free(array);
    }
    return unused;
}

static void fork_and_wait(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(succeeds(child));
}

static void while_threads_write_and_discard(void)
{
    pthread_t threads[2];
    opaque(malloc(MIB));
    for (size_t i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, rewrite_and_discard, NULL) == 0);
    for (int round = 0; round < 12; round++) {
        usleep(30000);
        fork_and_wait();
    }
    finished = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static void *wait_for_word(void *word)
{
    while (*(atomic_int *)word == 0)
        syscall(SYS_futex, word, FUTEX_WAIT, 0, NULL);
    return word;
}

/* pthread_join() waits in this way, on a word in the thread's stack. */
static void while_a_thread_waits_on_a_futex(void)
{
    pthread_t waiter;
    atomic_int *word = opaque(calloc(1, MEDIUM));
    CHECK(pthread_create(&waiter, NULL, wait_for_word, word) == 0);
    usleep(100000);
    fork_and_wait();
    *word = 1;
    syscall(SYS_futex, word, FUTEX_WAKE, 1);
    pthread_join(waiter, NULL);
    free(word);
}

/* The tracer is forked first, and attaches when the first byte comes. */
static void trace_on_request(int request, int answer)
{
    const pid_t parent = getpid();
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() != 0)
        return;
    CHECK(read(request, &(char){0}, 1) == 1);
    while (ptrace(PTRACE_SEIZE, parent, 0, 0) != 0)
        usleep(1000);
    CHECK(write(answer, "", 1) == 1);
    for (int status = 0; waitpid(parent, &status, __WALL) > 0 && WIFSTOPPED(status);)
        ptrace(PTRACE_CONT, parent, 0, WSTOPSIG(status));
    _exit(0);
}

static void *fork_and_wake(void *word)
{
    usleep(100000);
    fork_and_wait();
    *(atomic_int *)word = 1;
    syscall(SYS_futex, word, FUTEX_WAKE, 1);
    return word;
}

/* No pause can make the traced thread wait anew, so the word must stay in the same mapping. */
static void while_a_traced_thread_waits_on_a_futex(void)
{
    int requests[2];
    int answers[2];
    pthread_t waker;
    CHECK(pipe(requests) == 0 && pipe(answers) == 0);
    trace_on_request(requests[0], answers[1]);
    atomic_int *word = opaque(calloc(1, MEDIUM));
    CHECK(write(requests[1], "", 1) == 1 && read(answers[0], &(char){0}, 1) == 1);
    CHECK(pthread_create(&waker, NULL, fork_and_wake, word) == 0);
    /* The tracer would hear of SIGCHLD, and that would restart the wait. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    wait_for_word(word);
    pthread_join(waker, NULL);
    CHECK(is_placed_as_expected(word));
}

static bool is_writable(char *page)
{
    return syscall(SYS_getcwd, page, 4096) > 0;
}

static void arrays_still_act_as_heap(void)
{
    set_arrays(1);
    char *pages = fill(valloc(LARGE), LARGE, 2);
    CHECK(mprotect(pages + 4 * MIB, MIB, PROT_READ) == 0);
    fork_and_wait();
    CHECK(holds(pages, LARGE, 2) && !is_writable(pages + 4 * MIB) && is_writable(pages + 5 * MIB));
    CHECK(madvise(pages, MIB, MADV_DONTNEED) == 0 && is_zero(pages, MIB));
    free(pages);
    medium = realloc(medium, LARGE);
    large = realloc(large, 2 * LARGE);
    CHECK(arrays_hold(1) && is_placed_as_expected(large));
    CHECK(is_zero(calloc(1, LARGE), LARGE));
}

static void with_a_locked_page(void)
{
    set_arrays(1);
    CHECK(mlock(large, 1) == 0);
    fork_and_wait();
    CHECK(arrays_hold(1) && is_placed_as_expected(large) && !is_on_disk(medium));
}

/* A private mapping would be copied as it was made, and miss what threads wrote after that. */
static void with_future_pages_locked(void)
{
    set_arrays(1);
    CHECK(mlockall(MCL_FUTURE) == 0);
    fork_and_wait();
    CHECK(arrays_hold(1) && is_placed_as_expected(large) && is_placed_as_expected(medium));
}

static void *keep_multiplying(void *unused)
{
    struct product product = product_make(1000, 1000, 2, 1000);
    while (!finished) {
        product_add(&product);
        CHECK(product_is_right(&product));
    }
    product_free(&product);
    return unused;
}

static void *keep_resizing(void *unused)
{
    char *array = filled(MEDIUM, 0);
    for (uint64_t seed = 0; !finished; seed++) {
        array = realloc(array, seed % 2 ? MEDIUM : LARGE + seed % 3 * MEDIUM);
        CHECK(holds(array, MEDIUM, seed));
        fill(array, MEDIUM, seed + 1);
    }
    free(array);
    return unused;
}

static void while_threads_multiply_and_resize(void)
{
    pthread_t threads[2];
    opaque(malloc(MIB));
    CHECK(pthread_create(&threads[0], NULL, keep_multiplying, NULL) == 0);
    CHECK(pthread_create(&threads[1], NULL, keep_resizing, NULL) == 0);
    for (int round = 0; round < 16; round++) {
        usleep(20000);
        fork_and_wait();
    }
    finished = true;
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

/* Evictions go on meanwhile, and none of our threads may take the next number. */
static void then_count_on_descriptors(void)
{
    set_arrays(1);
    fork_and_wait();
    char *array = opaque(malloc(96 * MIB));
    const int next = dup(STDERR_FILENO);
    for (size_t at = 0; at < 96 * MIB; at += KIB) {
        array[at] = 1;
        CHECK(close(next) == 0 && dup(STDERR_FILENO) == next);
    }
    free(opaque(array));
}

/* More forks than there can be pools or swap files, each with an array of its own. */
static void for_ever(bool frees)
{
    static uint64_t *arrays[140];
    for (uint64_t round = 0; round < sizeof arrays / sizeof *arrays; round++) {
        arrays[round] = filled(64 * KIB, round);
        CHECK(is_placed_as_expected(arrays[round]));
        const pid_t child = fork();
        if (child == 0)
            _exit(!holds(arrays[round], 64 * KIB, round));
        CHECK(succeeds(child) && (frees || holds(arrays[round / 2], 64 * KIB, round / 2)));
        if (frees)
            free(arrays[round]);
    }
}

static void for_ever_and_free(void)
{
    for_ever(true);
}

static void for_ever_and_keep(void)
{
    for_ever(false);
}

/* A sweep over three times the limit. */
static void then_rewrite(void)
{
    void *array = filled(96 * MIB, 1);
    fork_and_wait();
    CHECK(holds(fill(array, 96 * MIB, 2), 96 * MIB, 2));
    free(array);
}

static void *flush_all(void *unused)
{
    fflush(NULL);
    return unused;
}

static void *fork_once(void *unused)
{
    fork_and_wait();
    return unused;
}

/* As in getline(). fork() waits for fflush(), which waits for this stream. */
static void while_a_locked_stream_allocates(void)
{
    pthread_t flusher;
    pthread_t forker;
    opaque(malloc(MIB));
    flockfile(stdout);
    CHECK(pthread_create(&flusher, NULL, flush_all, NULL) == 0);
    usleep(100000);
    CHECK(pthread_create(&forker, NULL, fork_once, NULL) == 0);
    usleep(100000);
    set_arrays(1);
    funlockfile(stdout);
    pthread_join(flusher, NULL);
    pthread_join(forker, NULL);
}

static void without_a_copy(void)
{
    set_arrays(1);
    CHECK(system("exit 3") == 3 << 8);          // NOLINT(cert-env33-c)
    FILE *output = popen("echo spawned", "re"); // NOLINT(cert-env33-c)
    CHECK(output && fgetc(output) == 's' && pclose(output) == 0);
    pid_t child = 0;
    CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    CHECK(succeeds(child));
    child = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (child == 0)
        _exit(0);
    CHECK(succeeds(child) && arrays_hold(1));
}

static void through_forkpty(void)
{
    int terminal = -1;
    set_arrays(1);
    const pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child == 0)
        act_as_child(1);
    CHECK(succeeds(child) && arrays_hold(1));
}

/* The daemon touches far more than it did before, and allocates nothing. */
static void as_a_daemon(void)
{
    set_arrays(1);
    void *untouched = opaque(malloc(128 * MIB));
    CHECK(daemon(1, 1) == 0 && arrays_hold(1));
    CHECK(holds(fill(untouched, 128 * MIB, 2), 128 * MIB, 2));
    puts("the daemon is done");
}

static volatile sig_atomic_t child_signals;

static void count_child_signal(int signal)
{
    child_signals += signal == SIGCHLD;
}

/* Only with no room for a copy. */
static void refused(void)
{
    signal(SIGCHLD, count_child_signal);
    set_arrays(1);
    const pid_t child = fork();
    if (child == 0)
        act_as_child(1);
    CHECK(child == -1 && errno == ENOMEM);
    CHECK(wait(NULL) == -1 && errno == ECHILD && child_signals == 0 && arrays_hold(1));
    large = fill(realloc(large, MIB), MIB, 1);
    CHECK(fork_once(NULL) == NULL && child_signals == 1);
}

static int forks_begun;

static void count_fork(void)
{
    forks_begun++;
}

/* A child that lived for only an instant would still have run on the parent's stack. */
static void *no_fork_begins(void *unused)
{
    int terminal = -1;
    pthread_atfork(count_fork, NULL, NULL);
    CHECK(fork() == -1 && errno == ENOMEM && forks_begun == 0);
    CHECK(forkpty(&terminal, NULL, NULL, NULL) == -1 && errno == ENOMEM && forks_begun == 0);
    CHECK(daemon(1, 1) == -1 && errno == ENOMEM && forks_begun == 0);
    return unused;
}

/* Only under Spillway, where the stack can't be made private. */
static void from_a_spilled_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, valloc(64 * MIB), 64 * MIB);
    CHECK(pthread_create(&thread, &attributes, no_fork_begins, NULL) == 0);
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(children_have_their_own_copy),
                                                SCENARIO(parent_moves_on),
                                                SCENARIO(handlers_allocate_and_write),
                                                SCENARIO(while_threads_allocate),
                                                SCENARIO(while_a_locked_stream_allocates),
                                                SCENARIO(while_threads_write_and_discard),
                                                SCENARIO(while_a_thread_waits_on_a_futex),
                                                SCENARIO(while_a_traced_thread_waits_on_a_futex),
                                                SCENARIO(while_threads_multiply_and_resize),
                                                SCENARIO(with_future_pages_locked),
                                                SCENARIO(arrays_still_act_as_heap),
                                                SCENARIO(with_a_locked_page),
                                                SCENARIO(for_ever_and_free),
                                                SCENARIO(for_ever_and_keep),
                                                SCENARIO(then_rewrite),
                                                SCENARIO(then_count_on_descriptors),
                                                SCENARIO(without_a_copy),
                                                SCENARIO(through_forkpty),
                                                SCENARIO(as_a_daemon),
                                                SCENARIO(refused),
                                                SCENARIO(from_a_spilled_stack),
                                                {0}};
    return run_scenario(scenarios, argc, argv);
}
