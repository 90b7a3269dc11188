#include "shim/os/os.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#if __GLIBC__ > 2 || __GLIBC_MINOR__ >= 32

#include <sys/single_threaded.h>

const char *glibc_error_description(int error)
{
    return strerrordesc_np(error);
}

const char *glibc_signal_name(int signal)
{
    return sigabbrev_np(signal);
}

bool glibc_is_single_threaded(void)
{
    return __libc_single_threaded;
}

#else /* Newer versions keep these tables, but only for programs that were linked before. */

/* No header declares it. */
extern const char *const sys_sigabbrev[NSIG];

const char *glibc_error_description(int error)
{
    return error >= 0 && error < _sys_nerr ? _sys_errlist[error] : NULL;
}

const char *glibc_signal_name(int signal)
{
    return signal >= 0 && signal < NSIG ? sys_sigabbrev[signal] : NULL;
}

/* A folder has two links, and one more for each folder in it. */
bool glibc_is_single_threaded(void)
{
    struct stat threads;
    return stat("/proc/self/task", &threads) == 0 && threads.st_nlink == 3;
}

#endif
