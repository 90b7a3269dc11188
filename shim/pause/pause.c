#include "shim/pause/internal.h"

#include "shim/os/threads/threads.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>

/*
 *   IDLE --pause_begin--> STOPPING --every thread has stopped--> HOLDING
 *    ^                      |   ^                                   |
 *    |            pause_end |   | pause_begin                       | pause_end
 *    |                      v   |                                   |
 *    +--no tracee is left-- ENDING <--------------------------------+
 *
 * 1. Only the helper is in here, and it traces nothing while IDLE.
 * 2. A thread is interrupted only once it is known to be the program's.
 * 3. Its call's restart is arranged before it is let go, and helper_stop() is put off until then.
 * 4. While HOLDING, no thread in the pause's scope runs.
 */
enum pause_state { PAUSE_IDLE, PAUSE_STOPPING, PAUSE_HOLDING, PAUSE_ENDING };

enum tracee_state { TRACEE_ASKED, TRACEE_STOPPED, TRACEE_RELEASED };

struct tracee {
    pid_t tid;
    enum tracee_state state;
    int signal; /* that it was about to take, and gets back */
};

static struct {
    struct helper_list tracees;
    enum pause_state state;
    enum pause_scope scope;
    pid_t released; /* the last thread that was let go by itself */
    bool was_refused;
    /* A task can be detached only while it is stopped, but a tracer's end lets it go untouched. */
    bool must_exit;
    long threads_fd;
    char threads_path[KERNEL_PATH_BYTES];
    bool main_has_left; /* through pthread_exit(). It stays in the list, and never stops */
} tracing;

bool pause_prepare(void)
{
    tracing.tracees = (struct helper_list){0};
    tracing.state = PAUSE_IDLE;
    tracing.must_exit = tracing.main_has_left = false;
    kernel_path_with_number(tracing.threads_path, "/proc/", (uint64_t)helper_program());
    kernel_path_append(tracing.threads_path, "/task/");
    tracing.threads_fd = RAW(SYS_openat, AT_FDCWD, tracing.threads_path, O_RDONLY | O_DIRECTORY);
    /* In another namespace's /proc, our numbers mean other processes. */
    char self[24] = "";
    RAW(SYS_readlinkat, AT_FDCWD, "/proc/self", self, sizeof self - 1);
    return tracing.threads_fd >= 0 && kernel_number(self) == (uint64_t)RAW(SYS_getpid);
}

static struct tracee *tracee_at(size_t index)
{
    return (struct tracee *)tracing.tracees.items + index;
}

static struct tracee *find_tracee(pid_t tid)
{
    for (size_t i = tracing.tracees.count; i-- > 0;)
        if (tracee_at(i)->tid == tid && tracee_at(i)->state != TRACEE_RELEASED)
            return tracee_at(i);
    return NULL;
}

static size_t count_tracees(enum tracee_state state)
{
    size_t count = 0;
    for (size_t i = 0; i < tracing.tracees.count; i++)
        count += tracee_at(i)->state == state;
    return count;
}

static bool is_alive(pid_t tid)
{
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, tracing.threads_path, (uint64_t)tid);
    struct task_stat stat = {0};
    kernel_file_lines_here((struct kernel_file){folder, "/stat"}, kernel_take_stat, &stat);
    return stat.state != 'Z' && stat.state != 'X' &&
           RAW(SYS_tgkill, helper_program(), tid, 0) != -ESRCH;
}

/*
 * A thread may end after it was listed, and its number go to any new task. A seized task keeps its
 * number, so the answer stays true. After an exec() the supervisor is gone, and so is our program.
 */
static bool is_programs_thread(pid_t seized)
{
    return RAW(SYS_tgkill, helper_program(), seized, 0) != -ESRCH &&
           RAW(SYS_tgkill, helper_program(), helper_parent(), 0) != -ESRCH;
}

static bool take_dumping(char *line, void *is_dumping)
{
    *(bool *)is_dumping = strcmp(line, "CoreDumping:\t1") == 0;
    return !*(bool *)is_dumping;
}

/*
 * An interrupt would end a core dump early. A seized thread stops before it starts one, and asking
 * is slow, so we ask only at the first thread and at the main one, which is the last.
 */
static bool is_dumping_core(pid_t seized)
{
    char folder[KERNEL_PATH_BYTES];
    bool is_dumping = false;
    kernel_path_with_number(folder, tracing.threads_path, (uint64_t)seized);
    if (tracing.tracees.count == 0 || seized == helper_program())
        kernel_file_lines_here((struct kernel_file){folder, "/status"}, take_dumping, &is_dumping);
    return is_dumping;
}

static void attach(pid_t tid, bool *found_new)
{
    CHECK(tracing.state == PAUSE_STOPPING);
    const bool is_main = tid == helper_program();
    if (tracing.was_refused || tracing.must_exit || (is_main && tracing.main_has_left) ||
        find_tracee(tid) || (tracing.scope == PAUSE_PROGRAM_THREADS && thread_is_ours(tid)))
        return;
    *found_new = true;
    if (!helper_list_reserve(&tracing.tracees, tracing.tracees.count + 1, sizeof(struct tracee)) ||
        RAW(SYS_ptrace, PTRACE_SEIZE, tid) != 0) {
        if (is_alive(tid))
            tracing.was_refused = true;
        else if (is_main)
            tracing.main_has_left = true;
    } else if (is_programs_thread(tid) && !is_dumping_core(tid) &&
               RAW(SYS_ptrace, PTRACE_INTERRUPT, tid) == 0) {
        *tracee_at(tracing.tracees.count++) = (struct tracee){.tid = tid, .state = TRACEE_ASKED};
    } else {
        tracing.must_exit = true;
    }
}

static void attach_unless_main(long tid, void *found_new)
{
    if (tid != helper_program())
        attach((pid_t)tid, found_new);
}

/* The stop is left uncollected, so that the thread still gets its signal if the helper dies. */
static void look_for_stop(struct tracee *tracee)
{
    CHECK(tracee->state == TRACEE_ASKED && tracing.state != PAUSE_HOLDING);
    siginfo_t news = {0};
    const long error =
        RAW(SYS_waitid, P_PID, tracee->tid, &news, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL);
    if (error == 0 && news.si_pid == 0)
        return;
    if (error == 0 && news.si_code == CLD_TRAPPED) {
        tracee->state = TRACEE_STOPPED;
        tracee->signal = news.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : news.si_status;
        if (!restart_arrange(tracee->tid))
            tracing.was_refused = true;
    } else {
        tracee->state = TRACEE_RELEASED;
        RAW(SYS_wait4, tracee->tid, NULL, __WALL | WNOHANG);
    }
}

static void collect_stops(void)
{
    for (size_t i = 0; i < tracing.tracees.count; i++)
        if (tracee_at(i)->state == TRACEE_ASKED)
            look_for_stop(tracee_at(i));
}

/* We are not told when the main thread leaves before the others. */
static void check_main_thread(void)
{
    struct tracee *tracee = find_tracee(helper_program());
    if (tracee && tracee->state == TRACEE_ASKED && !is_alive(tracee->tid)) {
        tracee->state = TRACEE_RELEASED;
        tracing.main_has_left = true;
    }
}

static bool await_stops(uint64_t end_ns)
{
    const uint64_t check_ns = raw_now_ns() + MILLISECOND_NS;
    for (collect_stops(); count_tracees(TRACEE_ASKED) > 0; collect_stops()) {
        const uint64_t now_ns = raw_now_ns();
        if (now_ns > end_ns)
            return false;
        if (now_ns > check_ns)
            check_main_thread();
        helper_sleep(MILLISECOND_NS);
    }
    return true;
}

/* A listing can skip threads while others leave, but the folder's count of links is exact. */
static bool holds_every_thread(void)
{
    struct stat folder = {0};
    RAW(SYS_fstat, tracing.threads_fd, &folder);
    return folder.st_nlink == 2 + count_tracees(TRACEE_STOPPED) + tracing.main_has_left;
}

/*
 * A signal that the program ignores is still sent to a traced main thread, and may wake any other.
 * So the main thread is the last to be attached and the first to be let go.
 */
static enum pause_result stop_threads(uint64_t end_ns)
{
    const enum pause_scope scope = tracing.scope;
    for (;;) {
        bool found_new = false;
        helper_sleep(0); /* after an exec(), these numbers would be another program's */
        if (scope != PAUSE_PARENT &&
            !kernel_folder_numbers(tracing.threads_fd, attach_unless_main, &found_new))
            return PAUSE_REFUSED;
        attach(scope == PAUSE_PARENT ? helper_parent() : helper_program(), &found_new);
        const bool have_stopped = !tracing.was_refused && !tracing.must_exit && await_stops(end_ns);
        if (!have_stopped || tracing.was_refused)
            return tracing.was_refused ? PAUSE_REFUSED : PAUSE_TIMED_OUT;
        if (scope == PAUSE_EVERY_THREAD ? holds_every_thread() : !found_new)
            return PAUSE_HOLDS;
        if (raw_now_ns() > end_ns)
            return PAUSE_TIMED_OUT;
    }
}

enum pause_result pause_begin(enum pause_scope scope, uint64_t most_ns)
{
    CHECK(helper_is_caller());
    CHECK(tracing.state == PAUSE_ENDING ||
          (tracing.state == PAUSE_IDLE && tracing.tracees.count == 0));
    tracing.state = PAUSE_STOPPING;
    tracing.scope = scope;
    tracing.was_refused = false;
    const enum pause_result result =
        helper_put_off_stop() ? stop_threads(raw_now_ns() + most_ns) : PAUSE_TIMED_OUT;
    if (result == PAUSE_HOLDS) {
        CHECK(count_tracees(TRACEE_ASKED) == 0 && !tracing.must_exit);
        tracing.state = PAUSE_HOLDING;
    }
    return result;
}

bool pause_holds(enum pause_scope scope)
{
    return helper_is_caller() && tracing.state == PAUSE_HOLDING &&
           (tracing.scope == scope || tracing.scope == PAUSE_EVERY_THREAD);
}

static void release(struct tracee *tracee)
{
    if (!tracee || tracee->state != TRACEE_STOPPED)
        return;
    CHECK(tracing.state == PAUSE_ENDING || thread_is_ours(tracee->tid) ||
          tracee->tid == tracing.released);
    const long error = RAW(SYS_ptrace, PTRACE_DETACH, tracee->tid, 0, tracee->signal);
    /* That error is for a thread that is being killed, whose end we then have to collect. */
    tracee->state = error == -ESRCH ? TRACEE_ASKED : TRACEE_RELEASED;
    if (error != 0 && error != -ESRCH)
        tracing.must_exit = true;
}

void pause_end_for_ours(void)
{
    CHECK(pause_holds(PAUSE_PROGRAM_THREADS));
    tracing.scope = PAUSE_PROGRAM_THREADS;
    for (size_t i = 0; i < tracing.tracees.count; i++)
        if (thread_is_ours(tracee_at(i)->tid))
            release(tracee_at(i));
}

void pause_end_for(pid_t tid)
{
    CHECK(pause_holds(PAUSE_PROGRAM_THREADS));
    tracing.released = tid;
    release(find_tracee(tid));
}

bool pause_end(void)
{
    CHECK(helper_is_caller());
    tracing.state = PAUSE_ENDING;
    collect_stops();
    check_main_thread();
    release(find_tracee(helper_program()));
    size_t kept = 0;
    for (size_t i = 0; i < tracing.tracees.count; i++) {
        release(tracee_at(i));
        if (tracee_at(i)->state == TRACEE_ASKED)
            *tracee_at(kept++) = *tracee_at(i);
    }
    tracing.tracees.count = kept;
    CHECK(count_tracees(TRACEE_STOPPED) == 0);
    if (kept > 0)
        return false;
    if (tracing.must_exit) /* the supervisor starts another helper */
        RAW(SYS_exit_group, 0);
    tracing.state = PAUSE_IDLE;
    helper_allow_stop();
    return true;
}
