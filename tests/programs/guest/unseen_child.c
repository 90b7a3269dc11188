/*
 * Makes many children in a way that lets no code of Spillway's run first, and each uses large
 * blocks. The parent has many untouched ones, so that Spillway's threads often hold their locks.
 */
#include "scenario.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { BLOCKS = 2000, CHILDREN = 200 };

static char *blocks[BLOCKS];
static char *array;
static void *stack[32 * KIB] __attribute__((aligned(16)));
static void **const top = stack + sizeof stack / sizeof *stack - 2;

static int act_as_child(void *unused)
{
    (void)unused;
    alarm(10);
    free(blocks[0]);
    CHECK(holds(realloc(filled(MEDIUM, 2), 2 * MEDIUM), MEDIUM, 2));
    CHECK(holds(array, MEDIUM, 1) && madvise(array, MEDIUM, MADV_DONTNEED) == 0);
    _exit(!is_zero(array, MEDIUM));
}

/* syscall() returns to the address that it finds on the new stack. */
static pid_t on_own_stack(void)
{
    top[-2] = (void *)act_as_child;
    return (pid_t)syscall(SYS_clone, SIGCHLD, top - 2, 0, 0, 0);
}

static pid_t with_thread_pointer(void)
{
    return clone(act_as_child, top, CLONE_SETTLS | SIGCHLD, NULL, NULL, __builtin_thread_pointer());
}

static int only_exit(void *unused)
{
    _exit(unused != NULL);
}

/* As sandboxes do it: the child has no thread-local variables to speak of. */
static pid_t with_blank_thread_pointer(void)
{
    char *pages = mmap(NULL, 2 * MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + MIB, MIB, PROT_READ | PROT_WRITE) == 0);
    const pid_t child = clone(only_exit, top, CLONE_SETTLS | SIGCHLD, NULL, NULL, pages + MIB);
    munmap(pages, 2 * MIB);
    return child;
}

#ifdef OWN_INSTRUCTION
#include "shim/os/raw.h"
#endif

static pid_t by_own_instruction(void)
{
#ifdef OWN_INSTRUCTION
    const long child = RAW(SYS_fork);
    return child == 0 ? act_as_child(NULL) : (pid_t)child;
#else
    return -1;
#endif
}

static void make_children(pid_t (*make)(void))
{
    array = fill(valloc(MEDIUM), MEDIUM, 1);
    for (int i = 0; i < BLOCKS && !getenv("EXPECT_SPILL"); i++)
        blocks[i] = opaque(malloc(MIB));
    for (int i = 0; i < CHILDREN; i++)
        CHECK(succeeds(make()) && holds(array, MEDIUM, 1));
}

int main(int count, char **words)
{
    CHECK(count == 2);
    make_children(strcmp(words[1], "stack") == 0       ? on_own_stack
                  : strcmp(words[1], "tls") == 0       ? with_thread_pointer
                  : strcmp(words[1], "blank_tls") == 0 ? with_blank_thread_pointer
                                                       : by_own_instruction);
    return 0;
}
