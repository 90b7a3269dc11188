#include "shim/entry/internal.h"

#include "shim/alloc/alloc.h"
#include "shim/os/threads/threads.h"
#include "shim/swap/obstacles/obstacles.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <pthread.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utmp.h>

/* What pthread_atfork() calls. No header declares it. */
EXPORTED int __register_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child,
                               void *module);

static __typeof__(__register_atfork) *real_register;
static __typeof__(fork) *real_fork;

/* We may withdraw while another thread forks, and its handlers must still match. */
static _Thread_local bool forks_withdrawn;

static void before_fork(void)
{
    forks_withdrawn = has_withdrawn();
    if (!forks_withdrawn) {
        fork_prepare();
        return;
    }
    loader_before_fork();
    allocation_table_lock();
}

static void in_parent(void)
{
    if (!forks_withdrawn) {
        fork_in_parent();
        return;
    }
    allocation_table_unlock();
    loader_after_fork(false);
}

static void in_child(void)
{
    if (forks_withdrawn) {
        thread_forget_ours();
        allocation_table_unlock();
        loader_after_fork(true);
        record_after_withdrawn_fork_in_child();
        return;
    }
    fork_in_child();
}

static void register_ours(void)
{
    if (!sandbox_inherit())
        fork_note_process();
    raw_code_on_end_of_pools(freeze_pools_for_raw_code);
    unseen_fork_on_notice(process_withdraw_in_child);
    real_fork = NEXT(fork);
    real_register = NEXT(__register_atfork);
    next_bare_fork(); /* in an old glibc, the search ends in dlsym() */
    real_register(before_fork, in_parent, in_child, NULL);
}

void register_fork_handlers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!sanitizer_is_present())
        pthread_once(&once, register_ours);
    else if (!real_register) /* TSan comes here as it starts, before its pthread_once() works */
        register_ours();
}

/* Other libraries' constructors run before ours, and our handlers have to come first. */
int __register_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child,
                      void *module)
{
    register_fork_handlers();
    fork_handler *const handlers[FORK_MOMENTS] = {prepare, parent, child};
    other_handlers_add(handlers, module);
    return real_register(prepare, parent, child, module);
}

pid_t process_fork(const struct fork_way *way)
{
    register_fork_handlers();
    if (has_withdrawn())
        return withdrawn_fork_is_safe() ? way->call(way->argument) : -1;
    pid_t child = fork_with(way);
    if (child >= 0 || errno != EAGAIN)
        return child;
    /* Our threads and the helper may have taken the last places that `ulimit -u` allows. */
    child = services_step_aside() ? fork_with(way) : -1;
    if (child != 0)
        services_come_back();
    return child;
}

void process_withdraw_in_child(void)
{
    const bool is_first = !sandbox_forbids(FOR_ANYTHING);
    locks_after_unseen_fork();
    sandbox_forbid(FOR_ANYTHING);
    loader_after_fork(true);
    if (is_first) {
        const struct reentry_guard guard = reentry_guard_begin();
        withdrawn_list_swapped();
        attribution_stop();
        reentry_guard_end(guard);
    }
    record_after_withdrawn_fork_in_child();
}

pid_t process_fork_unattended(pid_t (*call)(void *argument), void *argument)
{
    if (!process_prepare_unattended_fork())
        return -1;
    const bool has_threads = !has_withdrawn();
    if (has_threads)
        services_step_aside(); /* or the child might inherit a lock that one of them holds */
    const pid_t child = call(argument);
    if (child == 0)
        process_withdraw_in_child();
    else if (has_threads)
        services_come_back();
    return child;
}

bool process_prepare_unattended_fork(void)
{
    return has_withdrawn() ? withdrawn_fork_is_safe() : fork_prepare_unattended();
}

static pid_t call_fork(void *unused)
{
    (void)unused;
    return real_fork();
}

static pid_t call_bare_fork(void *unused)
{
    (void)unused;
    return next_bare_fork()();
}

/* glibc has had it since 2.34. */
EXPORTED pid_t _Fork(void);

pid_t _Fork(void)
{
    (void)shim_ready();
    return process_fork(&(struct fork_way){.call = call_bare_fork});
}

static pid_t fork_without_locks(void)
{
    other_handlers_run(FORK_PREPARING);
    const pid_t child = process_fork(&(struct fork_way){.call = call_bare_fork});
    const int saved_errno = errno;
    other_handlers_run(child == 0 ? FORK_IN_CHILD : FORK_IN_PARENT);
    errno = saved_errno;
    return child;
}

EXPORTED pid_t fork(void)
{
    const pid_t child =
        !has_withdrawn() && next_bare_fork() != kernel_fork && other_handlers_are_ours_to_run()
            ? fork_without_locks()
            : process_fork(&(struct fork_way){.call = call_fork, .runs_handlers = true});
    has_just_forked = child > 0;
    return child;
}

/* libc's daemon() and forkpty() go past our fork(), which could then neither fail nor try again. */
EXPORTED int daemon(int keeps_folder, int keeps_streams)
{
    const pid_t child = fork();
    if (child > 0)
        _exit(0);
    if (child < 0 || setsid() < 0)
        return -1;
    if (!keeps_folder)
        (void)!chdir("/");
    if (keeps_streams)
        return 0;
    const int nothing = open(_PATH_DEVNULL, O_RDWR);
    for (int stream = STDIN_FILENO; nothing >= 0 && stream <= STDERR_FILENO; stream++)
        dup2(nothing, stream);
    if (nothing > STDERR_FILENO)
        close(nothing);
    return nothing < 0 ? -1 : 0;
}

EXPORTED int forkpty(int *terminal, char *name, const struct termios *modes,
                     const struct winsize *size)
{
    int outer = -1;
    int inner = -1;
    if (openpty(&outer, &inner, name, modes, size) != 0)
        return -1;
    const pid_t child = fork();
    if (child > 0)
        *terminal = outer;
    else
        close(outer);
    if (child != 0)
        close(inner);
    else if (login_tty(inner) != 0)
        _exit(EXIT_FAILURE);
    return child;
}

void process_finish(int exit_status)
{
    if (has_withdrawn()) {
        record_exit_after_withdrawal(exit_status);
        return;
    }
    pools_check_writes(true);
    supervisor_finish();
    record_finish(exit_status);
}

/* has_withdrawn() may need thread-local variables, which a child of clone() can lack. */
EXPORTED void _exit(int status)
{
    if (sandbox_forbids(FOR_ANYTHING) || fork_is_own_process())
        process_finish(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
