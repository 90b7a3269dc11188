/* Only a child's parent is sure to learn how it ended, so these pass that on to the record. */
#include "shim/entry/internal.h"

#include "shim/pause/pause.h"

#include <errno.h>
#include <sys/wait.h>

/* Tells the record how a child ended, even if the program has not asked for the status. */
static pid_t noted(pid_t child, const int *status)
{
    if (child > 0 && WIFSIGNALED(*status))
        record_child_signal(child, WTERMSIG(*status));
    else if (child > 0 && WIFEXITED(*status))
        record_child_exit(child, WEXITSTATUS(*status));
    return child;
}

/* True, with ECHILD, if the only child is the helper, which a wait with __WALL would see. */
static bool lacks_children(pid_t which, int options)
{
    const bool lacks = which == -1 && unseen_helper_is_only_child(options);
    if (lacks)
        errno = ECHILD;
    return lacks;
}

EXPORTED pid_t wait4(pid_t which, int *status, int options, struct rusage *usage)
{
    int own_status = 0;
    int *into = status ? status : &own_status;
    pid_t child = 0;
    do
        child = lacks_children(which, options) ? -1 : NEXT(wait4)(which, into, options, usage);
    while (which == -1 && helper_is(child));
    return noted(child, into);
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
    return wait4(-1, status, options, usage);
}

EXPORTED pid_t waitpid(pid_t which, int *status, int options)
{
    int own_status = 0;
    int *into = status ? status : &own_status;
    pid_t child = 0;
    do
        child = lacks_children(which, options) ? -1 : NEXT(waitpid)(which, into, options);
    while (which == -1 && helper_is(child));
    return noted(child, into);
}

/* Null unless a library has a wait() of its own, which may take any arguments. */
static pid_t (*other_wait)(int *status);

void find_other_wait(void)
{
    const struct next_function found = next_function("wait");
    other_wait = found.is_glibcs ? NULL : found.address;
}

/* The call of another wait() is a jump, which leaves all of its arguments in place. */
EXPORTED pid_t wait(int *status)
{
    return other_wait ? other_wait(status) : waitpid(-1, status, 0);
}
