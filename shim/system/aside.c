#include "shim/system/aside.h"

#include "shim/system/thread.h"

#include <errno.h>
#include <limits.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

/* close_range()'s flag, which older headers lack. */
enum { RANGE_UNSHARE = 2 };

static void serve(void *unused);

static struct thread thread = {.name = "spillway-read", .run = serve, .opens_nothing = true};
static _Thread_local bool is_served;

static struct desk {
    pthread_mutex_t lock; /* held from a request until its answer */
    sem_t asked;
    sem_t answered;
    void (*work)(void *argument); /* NULL tells the thread to end */
    void *argument;
    unsigned users;
    bool staffed;
} desk = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void wait_on(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        ;
}

static void serve(void *unused)
{
    (void)unused;
#ifdef SYS_close_range
    /* Before Linux 5.9 this fails, and the table stays shared. */
    syscall(SYS_close_range, 0, UINT_MAX, RANGE_UNSHARE);
#endif
    for (wait_on(&desk.asked); desk.work; wait_on(&desk.asked)) {
        desk.work(desk.argument);
        sem_post(&desk.answered);
    }
}

void aside_run(void (*work)(void *argument), void *argument)
{
    if (!is_served) {
        work(argument);
        return;
    }
    pthread_mutex_lock(&desk.lock);
    desk.work = work;
    desk.argument = argument;
    sem_post(&desk.asked);
    wait_on(&desk.answered);
    pthread_mutex_unlock(&desk.lock);
}

bool aside_is_needed(void)
{
    return is_served;
}

void aside_add_user(void)
{
    pthread_mutex_lock(&desk.lock);
    if (desk.users++ == 0) {
        sem_init(&desk.asked, 0, 0);
        sem_init(&desk.answered, 0, 0);
        desk.staffed = thread_start(&thread);
    }
    pthread_mutex_unlock(&desk.lock);
}

void aside_serve_this_thread(void)
{
    is_served = desk.staffed;
}

/* The last thread of a process runs exit(), which must not be the one that lacks its stdout. */
void aside_remove_user(void)
{
    is_served = false;
    pthread_mutex_lock(&desk.lock);
    if (--desk.users == 0 && desk.staffed) {
        desk.work = NULL;
        sem_post(&desk.asked);
        thread_join(&thread);
    }
    pthread_mutex_unlock(&desk.lock);
}

void aside_after_fork_in_child(void)
{
    is_served = false;
    desk = (struct desk){.lock = PTHREAD_MUTEX_INITIALIZER};
}
