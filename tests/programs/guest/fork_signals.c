/* fork_signals SCENARIO SENDER: signals that come during a fork that copies. */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>

static const char *sender;
static atomic_long *counted_in_block;
static atomic_long counted;
static atomic_bool is_forking, is_sent;
static pthread_t main_thread;

static void count(int signal)
{
    (void)signal;
    ++*counted_in_block;
    counted++;
}

static void fork_once(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    int status = 0;
    while (waitpid(child, &status, 0) != child)
        CHECK(errno == EINTR);
}

static void *send_once_forking(void *unused)
{
    while (!is_forking)
        usleep(100);
    if (strcmp(sender, "pthread_kill") == 0)
        pthread_kill(main_thread, SIGUSR1);
    else if (strcmp(sender, "tgkill") == 0)
        tgkill(getpid(), getpid(), SIGUSR1);
    else
        syscall(SYS_tgkill, getpid(), getpid(), SIGUSR1);
    is_sent = true;
    return unused;
}

/* It stands for libc's wait for a lock, which comes after Spillway's preparations. */
static void linger(void)
{
    is_forking = true;
    usleep(100000);
    CHECK(!is_sent);
}

static void expect_open(void)
{
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    CHECK(!sigismember(&blocked, SIGUSR1));
}

/* Handlers run in reverse order of registration, so this one has to come before Spillway's. */
static void register_first(int count, char **words)
{
    int (*in_glibc)(void (*)(void), void (*)(void), void (*)(void), void *) =
        dlvsym(RTLD_DEFAULT, "__register_atfork", "GLIBC_2.3.2");
    if (count > 1 && strcmp(words[1], "sends_during_fork") == 0)
        in_glibc(linger, NULL, NULL, NULL);
    if (count > 1 && strcmp(words[1], "forks_beside_slow_disk") == 0)
        in_glibc(expect_open, NULL, NULL, NULL);
}

__attribute__((used, section(".preinit_array"))) static void (*early)(int,
                                                                      char **) = register_first;

static void sends_during_fork(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, send_once_forking, NULL) == 0);
    fork_once();
    CHECK(pthread_join(thread, NULL) == 0 && counted == 1);
}

atomic_bool disk_is_slow, is_waiting_for_disk; /* for slow_fallocate.c */

static void *signal_and_spill(void *unused)
{
    pthread_kill(main_thread, SIGUSR1);
    disk_is_slow = true;
    free(opaque(malloc(LARGE)));
    return unused;
}

/* However long the other thread stays in Spillway's code, the fork has to let the signal in. */
static void forks_beside_slow_disk(void)
{
    CHECK(pthread_create(&(pthread_t){0}, NULL, signal_and_spill, NULL) == 0);
    while (!is_waiting_for_disk)
        usleep(1000);
    fork_once();
}

static void *keep_signalling_group(void *unused)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    for (;; usleep(20))
        kill(0, SIGUSR1);
    return unused;
}

/* As Slurm does. A child's handler counts in its own copy of the block. */
static void signals_group(void)
{
    CHECK(getpgrp() == getpid());
    CHECK(pthread_create(&(pthread_t){0}, NULL, keep_signalling_group, NULL) == 0);
    for (int i = 0; i < 100; i++)
        fork_once();
    signal(SIGUSR1, SIG_IGN);
    CHECK(counted > 0 && *counted_in_block == counted);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(sends_during_fork),
                                                SCENARIO(forks_beside_slow_disk),
                                                SCENARIO(signals_group),
                                                {0}};
    CHECK(argc == 3);
    sender = argv[2];
    main_thread = pthread_self();
    counted_in_block = opaque(calloc(1, MEDIUM));
    CHECK(is_placed_as_expected(counted_in_block));
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = count, .sa_flags = SA_RESTART}, NULL);
    return run_scenario(scenarios, argc, argv);
}
