/* How processes begin and end. */
#include "shim/entry/exported.h"
#include "shim/fork/fork.h"
#include "shim/os/descriptor.h"
#include "shim/record/record.h"
#include "shim/spill/pool.h"
#include "shim/swap/watcher.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <paths.h>
#include <pthread.h>
#include <pty.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <utmp.h>

typedef void fork_handler(void);

/* What pthread_atfork() calls. No header declares it. */
EXPORTED int __register_atfork(fork_handler *prepare, fork_handler *parent, fork_handler *child,
                               void *module);

static __typeof__(__register_atfork) *real_register;
static __typeof__(fork) *real_fork;

static void register_ours(void)
{
    descriptors_make_room(); /* OpenBLAS comes here just before it starts its threads */
    fork_note_process();
    real_fork = dlsym(RTLD_NEXT, "fork");
    real_register = dlsym(RTLD_NEXT, "__register_atfork");
    real_register(fork_prepare, fork_in_parent, fork_in_child, NULL);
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

static pid_t call_fork(void *unused)
{
    (void)unused;
    return real_fork();
}

EXPORTED pid_t fork(void)
{
    register_fork_handlers();
    return fork_with(&(struct fork_way){.call = call_fork, .runs_handlers = true});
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

EXPORTED void _exit(int status)
{
    if (fork_is_own_process()) { /* a child of vfork() has only borrowed the record */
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
