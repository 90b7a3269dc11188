/*
 * kill_helper FIRST STRIDE KILLS PROGRAM...
 *
 * Runs a program, and kills each of its helpers just before one step of a pause: step FIRST, then
 * FIRST + STRIDE, and so on. A step is a system call that changes something. Every other helper
 * is first left to finish two pauses, so that it has a file to write in place. At the end it sends
 * SIGTERM, and prints the calls that it stopped. Link it statically, so that it is not preloaded.
 */
#include "pressure.h"

#include <linux/ptrace.h>
#include <sys/syscall.h>

static const struct step {
    const char *name;
    unsigned long number;
} steps[] = {
    {"ptrace", SYS_ptrace},         {"pwrite", SYS_pwrite64},     {"mmap", SYS_mmap},
    {"mremap", SYS_mremap},         {"munmap", SYS_munmap},       {"madvise", SYS_madvise},
    {"fcntl", SYS_fcntl},           {"fallocate", SYS_fallocate}, {"fadvise", SYS_fadvise64},
    {"flush", SYS_sync_file_range}, {"flush", SYS_fdatasync}};

static const char *name_of_step(unsigned long number)
{
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i].number == number)
            return steps[i].name;
    return NULL;
}

/* The helper's second thread does the work. 0 if there is none yet. */
static pid_t working_thread(pid_t helper)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/*", helper);
    glob_t threads = {0};
    glob(path, GLOB_NOSORT, NULL, &threads);
    pid_t found = 0;
    for (size_t i = threads.gl_pathc; i-- > 0;) {
        const pid_t tid = (pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10);
        found = tid != helper ? tid : found;
    }
    globfree(&threads);
    return found;
}

/* Runs the thread up to its next system call. False if it has ended. */
static bool next_call(pid_t tid, struct ptrace_syscall_info *call)
{
    do {
        int status = 0;
        syscall(SYS_ptrace, PTRACE_SYSCALL, tid, 0, 0);
        if (waitpid(tid, &status, __WALL) != tid || !WIFSTOPPED(status))
            return false;
        CHECK(syscall(SYS_ptrace, PTRACE_GET_SYSCALL_INFO, tid, sizeof *call, call) > 0);
    } while (call->op != PTRACE_SYSCALL_INFO_ENTRY);
    return true;
}

/* Counts from the moment when a pause attaches to the main thread, which comes last. */
static bool kill_at(pid_t program, pid_t tid, long step, int spared_pauses)
{
    if (syscall(SYS_ptrace, PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    syscall(SYS_ptrace, PTRACE_INTERRUPT, tid, 0, 0);
    waitpid(tid, NULL, __WALL);
    for (struct ptrace_syscall_info call = {0}; next_call(tid, &call);) {
        const char *name = name_of_step(call.entry.nr);
        spared_pauses -= call.entry.nr == SYS_ptrace && call.entry.args[0] == PTRACE_SEIZE &&
                         call.entry.args[1] == (unsigned)program;
        if (name && spared_pauses < 0 && step-- == 0) {
            CHECK(kill(tid, SIGKILL) == 0 && waitpid(tid, NULL, __WALL) == tid);
            printf("killed at %s\n", name);
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    CHECK(argc > 4);
    const long first = strtol(argv[1], NULL, 10);
    const long stride = strtol(argv[2], NULL, 10);
    const long kills = strtol(argv[3], NULL, 10);
    const pid_t program = fork();
    CHECK(program >= 0); /* kill(-1) would reach every process of the user */
    if (program == 0)
        CHECK(execv(argv[4], argv + 4) == 0);
    for (long done = 0; done < kills; sleep_ms(2)) {
        CHECK(waitpid(program, NULL, WNOHANG) == 0);
        const pid_t tid = working_thread(helper_of(program));
        done += tid && kill_at(program, tid, first + done * stride, done % 2 ? 2 : 0);
    }
    CHECK(kill(program, SIGTERM) == 0 && succeeds(program));
    return 0;
}
