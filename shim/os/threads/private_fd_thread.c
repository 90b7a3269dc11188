#include "shim/os/threads/threads.h"

#include "shim/os/sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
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
    long status_fd; /* in the private table; negative if there is none */
} mailbox = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void wait_on(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        ;
}

/* Before Linux 5.9, the table is copied and then emptied. Without /proc, it stays shared. */
static bool take_empty_table(void)
{
    return RAW(SYSCALL_CLOSE_RANGE, 0, UINT_MAX, RANGE_UNSHARE) == 0 ||
           (!sandbox_forbids(FOR_OWN_TABLE) && access("/proc/thread-self/fd", R_OK) == 0 &&
            RAW(SYS_unshare, CLONE_FILES) == 0 && kernel_close_each_descriptor());
}

static void serve(void *unused)
{
    (void)unused;
    mailbox.status_fd =
        take_empty_table() ? RAW(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY) : -1;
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

struct status_request {
    line_visitor *visit;
    void *context;
};

static void read_status(void *argument)
{
    const struct status_request *request = argument;
    if (thread_is_ours_here() && mailbox.status_fd >= 0)
        kernel_descriptor_lines(mailbox.status_fd, request->visit, request->context);
    else
        kernel_file_lines_here((struct kernel_file){"/proc/self", "/status"}, request->visit,
                               request->context);
}

void private_fd_status_lines(line_visitor *visit, void *context)
{
    private_fd_run(read_status, &(struct status_request){visit, context});
}

bool private_fd_add_user(void)
{
    pthread_mutex_lock(&mailbox.lock);
    if (mailbox.users == 0) {
        sem_init(&mailbox.asked, 0, 0);
        sem_init(&mailbox.answered, 0, 0);
    }
    const bool is_running = mailbox.users > 0 || thread_start(&thread);
    mailbox.users += is_running;
    pthread_mutex_unlock(&mailbox.lock);
    return is_running;
}

void private_fd_serve_this_thread(void)
{
    is_served = true;
}

/* The last thread of a process runs exit(), which must not be the one that lacks its stdout. */
void private_fd_remove_user(void)
{
    is_served = false;
    pthread_mutex_lock(&mailbox.lock);
    if (--mailbox.users == 0) {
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
