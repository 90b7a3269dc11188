/* What a false CHECK() does. It takes no lock and uses no thread-local variable until it aborts. */
#include "shim/pause/internal.h"

#include "shim/os/proc/proc.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The helper has closed the program's descriptors, and its own number 2 may be a swap file. */
static long open_programs_stderr(void)
{
    char path[KERNEL_PATH_BYTES];
    kernel_path_with_number(path, "/proc/", (uint64_t)helper_program());
    kernel_path_append(path, "/fd/2");
    return RAW(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY);
}

void check_failed(const char *message)
{
    if (!helper_is_caller()) {
        RAW(SYS_write, STDERR_FILENO, message, strlen(message));
        abort();
    }
    RAW(SYS_write, open_programs_stderr(), message, strlen(message));
    /* A helper that died alone would be replaced, and any other signal lets the threads run on. */
    RAW(SYS_kill, helper_program(), SIGKILL);
    for (;;)
        RAW(SYS_exit_group, EXIT_FAILURE);
}
