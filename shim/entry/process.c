#include "shim/entry/process.h"

#include "shim/budget/allocation_table.h"
#include "shim/entry/exported.h"
#include "shim/entry/withdrawal.h"
#include "shim/fork/fork.h"
#include "shim/os/descriptor.h"
#include "shim/os/own_memory.h"
#include "shim/os/sandbox.h"
#include "shim/os/service.h"
#include "shim/record/record.h"
#include "shim/record/withdrawn.h"
#include "shim/spill/pool.h"
#include "shim/swap/watcher.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef void fork_handler(void);

/* What pthread_atfork() calls. No header declares it. */
EXPORTED int __register_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child,
                               void *module);

static __typeof__(__register_atfork) *real_register;
static __typeof__(fork) *real_fork;
static pid_t own_pid;

/* We may withdraw while another thread forks, and its handlers must still match. */
static _Thread_local bool forks_withdrawn;

bool process_is_own(void)
{
    return getpid() == own_pid;
}

static void before_fork(void)
{
    forks_withdrawn = has_withdrawn();
    (forks_withdrawn ? allocation_table_lock : fork_prepare)();
}

static void in_parent(void)
{
    (forks_withdrawn ? allocation_table_unlock : fork_in_parent)();
}

static void in_child(void)
{
    if (forks_withdrawn) {
        allocation_table_unlock();
        record_after_withdrawn_fork_in_child();
        return;
    }
    own_pid = getpid();
    future_memory_set_locked(false);
    fork_in_child();
}

static void register_ours(void)
{
    if (!sandbox_inherit()) {
        descriptors_make_room(); /* OpenBLAS comes here just before it starts its threads */
        own_pid = getpid();
    }
    real_fork = dlsym(RTLD_NEXT, "fork");
    real_register = dlsym(RTLD_NEXT, "__register_atfork");
    real_register(before_fork, in_parent, in_child, NULL);
}

void register_fork_handlers(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_ours);
}

/* Other libraries' constructors run before ours, and our handlers have to come first. */
int __register_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child,
                      void *module)
{
    register_fork_handlers();
    return real_register(prepare, parent, child, module);
}

static bool must_refuse_fork(void)
{
    if (!has_withdrawn())
        return fork_is_unsafe();
    if (!withdrawn_fork_is_unsafe())
        return false;
    errno = ENOMEM;
    return true;
}

static void resume_in_child(void)
{
    if (!has_withdrawn())
        fork_resume();
}

/* Our threads and the helper may have taken the last places that `ulimit -u` allows. */
static pid_t fork_in_our_place(void)
{
    const pid_t child = services_step_aside() ? fork_with(real_fork) : -1;
    if (child != 0)
        services_come_back();
    return child;
}

EXPORTED pid_t fork(void)
{
    register_fork_handlers();
    if (must_refuse_fork())
        return -1;
    if (has_withdrawn())
        return real_fork();
    const pid_t child = fork_with(real_fork);
    return child < 0 && errno == EAGAIN ? fork_in_our_place() : child;
}

/* These two fork inside libc, and their children may run for days. */
EXPORTED int daemon(int keeps_folder, int keeps_streams)
{
    if (must_refuse_fork())
        return -1;
    __typeof__(daemon) *const real = dlsym(RTLD_NEXT, "daemon");
    const int result = real(keeps_folder, keeps_streams);
    resume_in_child();
    return result;
}

EXPORTED int forkpty(int *terminal, char *name, const struct termios *modes,
                     const struct winsize *size)
{
    if (must_refuse_fork())
        return -1;
    __typeof__(forkpty) *const real = dlsym(RTLD_NEXT, "forkpty");
    const int child = real(terminal, name, modes, size);
    if (child == 0)
        resume_in_child();
    return child;
}

void process_finish(int exit_status)
{
    if (has_withdrawn()) {
        record_exit_after_withdrawal(exit_status);
        return;
    }
    pools_check_writes(true);
    watcher_finish();
    record_finish(exit_status);
}

EXPORTED void _exit(int status)
{
    if (has_withdrawn() || process_is_own())
        process_finish(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
