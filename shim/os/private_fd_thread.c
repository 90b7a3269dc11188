#include "shim/os/private_fd_thread.h"

#include "shim/os/newer_linux.h"
#include "shim/os/thread.h"

#include <errno.h>
#include <limits.h>
#include <semaphore.h>
#include <unistd.h>

static void serve(void *unused);

static struct thread thread = {.name = "spillway-read", .run = serve, .opens_nothing = true};
static _Thread_local bool is_served;

static struct mailbox {
    pthread_mutex_t lock; /* held from a request until its answer */
    sem_t asked;
    sem_t answered;
    void (*work)(void *argument); /* NULL tells the thread to end */
    void *argument;
    unsigned users;
    bool is_running;
} mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void wait_on(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        ;
}

static void serve(void *unused)
{
    (void)unused;
    /* Before Linux 5.9 this fails, and the table stays shared. */
    syscall(SYSCALL_CLOSE_RANGE, 0, UINT_MAX, RANGE_UNSHARE);
    for (wait_on(&mailbox.asked); mailbox.work; wait_on(&mailbox.asked)) {
        mailbox.work(mailbox.argument);
        sem_post(&mailbox.answered);
    }
}

void private_fd_run(void (*work)(void *argument), void *argument)
{
    if (!is_served) {
        work(argument);
        return;
    }
    pthread_mutex_lock(&mailbox.lock);
    mailbox.work = work;
    mailbox.argument = argument;
    sem_post(&mailbox.asked);
    wait_on(&mailbox.answered);
    pthread_mutex_unlock(&mailbox.lock);
}

bool private_fd_is_needed(void)
{
    return is_served;
}

void private_fd_add_user(void)
{
    pthread_mutex_lock(&mailbox.lock);
    if (mailbox.users++ == 0) {
        sem_init(&mailbox.asked, 0, 0);
        sem_init(&mailbox.answered, 0, 0);
        mailbox.is_running = thread_start(&thread);
    }
    pthread_mutex_unlock(&mailbox.lock);
}

void private_fd_serve_this_thread(void)
{
    is_served = mailbox.is_running;
}

/* The last thread of a process runs exit(), which must not be the one that lacks its stdout. */
void private_fd_remove_user(void)
{
    is_served = false;
    pthread_mutex_lock(&mailbox.lock);
    if (--mailbox.users == 0 && mailbox.is_running) {
        mailbox.work = NULL;
        sem_post(&mailbox.asked);
        thread_join(&thread);
    }
    pthread_mutex_unlock(&mailbox.lock);
}

void private_fd_after_fork_in_child(void)
{
    is_served = false;
    mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER};
}
