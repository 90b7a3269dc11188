/*
 * frozen_discard LIBRARY PLACE: forks on a stack that has spilled, which freezes it. It then loads
 * a library that discards with its own system call: on that stack, back on its own, beside a second
 * thread, or beside a process that can write to its memory.
 */
#include "scenario.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <ucontext.h>

static const char *library;
static bool loads_on_stack;
static char *block;

static void load_and_discard(void)
{
    void *const handle = dlopen(library, RTLD_NOW);
    if (!handle)
        exit(puts("turned away") == EOF);
    bool (*harm)(char *, size_t) = dlsym(handle, "harm");
    CHECK(harm && holds(block, LARGE / 2, 1));
    CHECK(harm(block + 2 * MIB - (uintptr_t)block % (4 * KIB), MIB) && holds(block, MIB, 1));
}

static void fork_here(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    CHECK(succeeds(child) && !is_on_disk(block));
    if (loads_on_stack)
        load_and_discard();
}

static void *idle(void *unused)
{
    pause();
    return unused;
}

static void start_writer(void)
{
    int ready[2];
    CHECK(pipe(ready) == 0);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/mem", getppid());
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        CHECK(open(path, O_WRONLY) >= 0 && write(ready[1], "", 1) == 1);
        pause();
    }
    CHECK(close(ready[1]) == 0 && read(ready[0], (char[1]){0}, 1) == 1);
}

int main(int count, char **words)
{
    static ucontext_t home, away;
    block = filled(LARGE, 1);
    CHECK(count == 3 && is_placed_as_expected(block) && getcontext(&away) == 0);
    library = words[1];
    loads_on_stack = strcmp(words[2], "stack") == 0;
    away.uc_stack = (stack_t){.ss_sp = block + LARGE - MIB, .ss_size = MIB};
    away.uc_link = &home;
    makecontext(&away, fork_here, 0);
    CHECK(swapcontext(&home, &away) == 0);
    if (strcmp(words[2], "thread") == 0)
        CHECK(pthread_create(&(pthread_t){0}, NULL, idle, NULL) == 0);
    if (strcmp(words[2], "writer") == 0)
        start_writer();
    if (!loads_on_stack)
        load_and_discard();
    return 0;
}
