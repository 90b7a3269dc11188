/* How processes begin and end. */
#include "shim/entry/exported.h"
#include "shim/fork/fork.h"
#include "shim/os/descriptor.h"
#include "shim/record/record.h"
#include "shim/spill/pool.h"
#include "shim/swap/watcher.h"

#include <dlfcn.h>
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

static void in_child(void)
{
    own_pid = getpid();
    fork_in_child();
}

static void register_ours(void)
{
    descriptors_make_room(); /* OpenBLAS comes here just before it starts its threads */
    own_pid = getpid();
    real_fork = dlsym(RTLD_NEXT, "fork");
    real_register = dlsym(RTLD_NEXT, "__register_atfork");
    real_register(fork_prepare, fork_in_parent, in_child, NULL);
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

EXPORTED pid_t fork(void)
{
    register_fork_handlers();
    return fork_is_unsafe() ? -1 : fork_with(real_fork);
}

/* These two fork inside libc, and their children may run for days. */
EXPORTED int daemon(int keeps_folder, int keeps_streams)
{
    if (fork_is_unsafe())
        return -1;
    __typeof__(daemon) *const real = dlsym(RTLD_NEXT, "daemon");
    const int result = real(keeps_folder, keeps_streams);
    fork_resume();
    return result;
}

EXPORTED int forkpty(int *terminal, char *name, const struct termios *modes,
                     const struct winsize *size)
{
    if (fork_is_unsafe())
        return -1;
    __typeof__(forkpty) *const real = dlsym(RTLD_NEXT, "forkpty");
    const int child = real(terminal, name, modes, size);
    if (child == 0)
        fork_resume();
    return child;
}

EXPORTED void _exit(int status)
{
    if (getpid() == own_pid) { /* a child of vfork() has only borrowed the record */
        pools_check_writes(true);
        watcher_finish();
        record_finish(status);
    }
    for (;;)
        syscall(SYS_exit_group, status);
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}
