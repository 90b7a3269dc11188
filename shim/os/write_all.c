#include "shim/os/os.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int write_all(int fd, const char *bytes, size_t count)
{
    while (count > 0) {
        /* Not write(), which is a cancellation point. */
        const long written = TEMP_FAILURE_RETRY(syscall(SYS_write, fd, bytes, count));
        if (written <= 0)
            return written == 0 ? EIO : errno;
        bytes += written;
        count -= (size_t)written;
    }
    return 0;
}

/* Takes back the signal that our own failed write raised, unless the program had one waiting. */
static void discard_signal(int signal, const sigset_t *pending_before)
{
    if (sigismember(pending_before, signal))
        return;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, signal);
    /* Not sigtimedwait(), which is a cancellation point too. */
    syscall(SYS_rt_sigtimedwait, &only, NULL, &(struct timespec){0}, _NSIG / 8);
}

int write_all_without_signals(int fd, const char *bytes, size_t count)
{
    sigset_t raised_by_writes;
    sigset_t mask;
    sigset_t pending;
    sigemptyset(&raised_by_writes);
    sigaddset(&raised_by_writes, SIGPIPE);
    sigaddset(&raised_by_writes, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &raised_by_writes, &mask);
    sigpending(&pending);
    const int error = write_all(fd, bytes, count);
    if (error == EPIPE || error == EFBIG)
        discard_signal(error == EPIPE ? SIGPIPE : SIGXFSZ, &pending);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return error;
}
