#include "shim/pause/internal.h"

#include "shim/os/proc/proc.h"
#include "shim/os/sandbox/sandbox.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

/* Whether a wait with these options has any such child to wait for, alive or dead. */
static bool has_child(idtype_t kind, long pid, long options)
{
    siginfo_t news;
    return RAW(SYS_waitid, kind, pid, &news, options | WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Not every kernel lists a process's children, so callers try every process. */
static bool visit_processes(void (*visit)(long pid, void *context), void *context)
{
    return kernel_path_numbers("/proc", visit, context);
}

static void read_about(long pid, const char *name, line_visitor *visit, void *context)
{
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)pid);
    kernel_file_lines_here((struct kernel_file){folder, name}, visit, context);
}

/* For its first moment, a helper has the name of the thread that started it. */
static bool take_name(char *line, void *is_ours)
{
    *(bool *)is_ours = strcmp(line, HELPER_NAME) == 0 || strcmp(line, "spillway-watch") == 0;
    return false;
}

static void collect_if_helper(long pid, void *unused)
{
    (void)unused;
    bool is_helper = false;
    if (has_child(P_PID, pid, __WCLONE))
        read_about(pid, "/comm", take_name, &is_helper);
    if (!is_helper)
        return;
    /* After a change of user the signal is refused, and the helper leaves in its own time. */
    const long options = RAW(SYS_kill, pid, SIGKILL) == 0 ? __WCLONE : __WCLONE | WNOHANG;
    while (RAW(SYS_wait4, pid, NULL, options) == -EINTR)
        ;
}

void unseen_collect_old_helpers(void)
{
    if (has_child(P_ALL, 0, __WCLONE))
        visit_processes(collect_if_helper, NULL);
}

struct child_search {
    pid_t helper;
    long options;
    bool found_other;
};

static void note_other_child(long pid, void *context)
{
    struct child_search *search = context;
    if (!search->found_other && pid != search->helper)
        search->found_other = has_child(P_PID, pid, search->options);
}

bool unseen_helper_is_only_child(int options)
{
    /* No other wait sees a child that sends no SIGCHLD, or one of another thread. */
    struct child_search search = {.options = (unsigned)options & (__WALL | __WCLONE)};
    if (!search.options || (options & __WNOTHREAD) || has_withdrawn())
        return false;
    search.helper = helper_pid();
    /* A plain wait sees the ordinary children and every tracee, which settles most cases. */
    if (search.helper == 0 || ((options & __WALL) && has_child(P_ALL, 0, 0)))
        return false;
    return visit_processes(note_other_child, &search) && !search.found_other;
}

static bool take_tracer(char *line, void *tracer)
{
    static const char key[] = "TracerPid:";
    if (strncmp(line, key, sizeof key - 1) != 0)
        return true;
    *(uint64_t *)tracer = kernel_number(line + sizeof key - 1);
    return false;
}

enum tracer unseen_tracer_of(pid_t tid)
{
    uint64_t tracer = 0;
    bool is_helper = true; /* or it has just ended, which is as good */
    read_about(tid, "/status", take_tracer, &tracer);
    if (tracer == 0)
        return TRACER_NONE;
    read_about((long)tracer, "/comm", take_name, &is_helper);
    return is_helper ? TRACER_HELPER : TRACER_OTHER;
}
