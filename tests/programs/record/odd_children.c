/* Children that run no fork handlers, or that a signal handler makes. They use the record. */
#include "shim/os/raw.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAPPING_BYTES = 1 << 20, CHILDREN = 300 };

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static atomic_bool is_over;
static volatile sig_atomic_t is_child, children;

static void map_and_unmap(size_t bytes)
{
    munmap(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes);
}

static void call_blas(void)
{
    static const int one = 1;
    static const double x = 1;
    double y = 0;
    dgemm_("N", "N", &one, &one, &one, &x, &x, &one, &x, &one, &x, &y, &one);
}

static void collect(pid_t child)
{
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        _exit(1);
    children++;
}

static void *churn(void *unused)
{
    while (!is_over)
        map_and_unmap(MAPPING_BYTES);
    return unused;
}

static void raw(void)
{
    pthread_t thread;
    call_blas();
    pthread_create(&thread, NULL, churn, NULL);
    while (children < CHILDREN) {
        const pid_t child = (pid_t)RAW(SYS_clone, SIGCHLD);
        if (child == 0) {
            alarm(20);
            map_and_unmap(MAPPING_BYTES);
            call_blas();
            RAW(SYS_exit_group, 0);
        }
        collect(child);
    }
    is_over = true;
    pthread_join(thread, NULL);
}

static void fork_here(int number)
{
    (void)number;
    if (is_child)
        return;
    const pid_t child = fork();
    is_child = child == 0;
    if (child != 0)
        collect(child);
}

/* Each child goes on with whatever the signal interrupted. */
static void from_handler(void)
{
    call_blas();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = fork_here}, NULL);
    while (children < CHILDREN && !is_child) {
        const int before = children;
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
        while (children == before && !is_child)
            call_blas();
    }
    call_blas();
    if (is_child)
        RAW(SYS_exit_group, 0);
}

int main(int count, char **words)
{
    (count > 1 && strcmp(words[1], "raw") == 0 ? raw : from_handler)();
    return 0;
}
