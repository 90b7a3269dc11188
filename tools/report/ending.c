#include "tools/report/internal.h"

#include "shim/record/record.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* A count that is read later than this may include the kill of some other process. */
#define SOON_NS (60 * SECOND_NS)
/* What a process gets to tidy up after a signal, and then for the kernel to take its memory. */
#define TIDYING_NS SECOND_NS
#define DYING_NS (10 * SECOND_NS)

enum { STATUS_OF_TIMEOUT = 124 };

/* UNBOUNDED unless that very cgroup is still here. */
static uint64_t kills_now(const struct stored_process *process)
{
    char boot_id[sizeof process->boot_id];
    struct stat status;
    uint64_t kills = UNBOUNDED;
    read_boot_id(boot_id);
    if (strcmp(boot_id, process->boot_id) == 0 && stat(process->kills_file, &status) == 0 &&
        S_ISREG(status.st_mode) && folder_inode_of(process->kills_file) == process->cgroup_inode)
        kernel_file_fields((struct kernel_file){"", process->kills_file},
                           (const struct kernel_field[]){{"oom_kill", &kills}, {0}});
    return kills;
}

static struct stored_exit_info look_now(const struct record *record, int signal)
{
    return (struct stored_exit_info){1, (uint32_t)signal, kills_now(&record->base->process),
                                     unix_now_ns()};
}

void ending_store_exit_info(struct record *record, int signal)
{
    record->base->exit_info = look_now(record, signal);
    record_write_back(record, &record->base->exit_info, sizeof record->base->exit_info);
}

bool ending_is_abrupt(const struct record *record)
{
    /* A process can be killed in its exit handlers, after its record was finished. */
    return record->base->exit_info.signal != 0 || (!record->is_live && !record->was_replaced &&
                                                   !(record->base->start.flags & RECORD_FINISHED));
}

static void weigh_kill_count(const struct record *record, struct ending *ending)
{
    const struct record_base *base = record->base;
    const struct stored_exit_info after =
        base->exit_info.present ? base->exit_info : look_now(record, 0);
    const uint64_t gap_ns =
        sub_u64(after.unix_ns, add_u64(base->process.start_unix_ns, base->latest.time_ns));
    if (base->oom_kills == UNBOUNDED || after.oom_kills == UNBOUNDED) {
        snprintf(ending->evidence, sizeof ending->evidence,
                 "no count of kills for memory can be read for its cgroup; dmesg or sacct may "
                 "know more");
    } else if (after.oom_kills <= base->oom_kills) {
        ending->memory_kill = MEMORY_KILL_NO;
        snprintf(ending->evidence, sizeof ending->evidence,
                 "its cgroup counted no kill by the kernel; a scheduler or a person may have "
                 "ended it");
    } else {
        const bool is_sure = after.signal == SIGKILL || gap_ns <= SOON_NS;
        ending->memory_kill = is_sure ? MEMORY_KILL_YES : MEMORY_KILL_POSSIBLE;
        const int length =
            snprintf(ending->evidence, sizeof ending->evidence,
                     "its cgroup's count of kills for memory rose from %" PRIu64 " to %" PRIu64,
                     base->oom_kills, after.oom_kills);
        if (!is_sure)
            snprintf(ending->evidence + length, sizeof ending->evidence - (size_t)length,
                     " in the %s since, which may be another process's", DURATION(gap_ns));
    }
}

static struct ending orderly_ending(const struct record *record)
{
    if (record->is_live)
        return (struct ending){ENDING_RUNNING, MEMORY_KILL_NO, .words = "is still running"};
    if (record->was_replaced)
        return (struct ending){ENDING_REPLACED, MEMORY_KILL_NO,
                               .words = "went on as another program"};
    struct ending ending = {.kind = ENDING_EXITED, .memory_kill = MEMORY_KILL_NO};
    snprintf(ending.words, sizeof ending.words, "exited with status %d",
             (uint8_t)record->base->exit_status);
    return ending;
}

struct ending ending_of(const struct record *record)
{
    const int signal = (int)(record->base->exit_info.signal % 128);
    struct ending ending = {.memory_kill = MEMORY_KILL_NO, .signal = signal};
    if (!ending_is_abrupt(record))
        return orderly_ending(record);
    ending.kind = signal != 0 ? ENDING_SIGNALLED : ENDING_VANISHED;
    if (signal == 0 || signal == SIGKILL) {
        ending.memory_kill = MEMORY_KILL_UNKNOWN;
        weigh_kill_count(record, &ending);
    }
    const char *name = glibc_signal_name(signal);
    if (ending.memory_kill == MEMORY_KILL_YES)
        snprintf(ending.words, sizeof ending.words, "was killed for memory");
    else if (signal == 0)
        snprintf(ending.words, sizeof ending.words, "was killed or crashed");
    else if (name)
        snprintf(ending.words, sizeof ending.words, "was killed by SIG%s", name);
    else
        snprintf(ending.words, sizeof ending.words, "was killed by signal %d", signal);
    return ending;
}

bool ending_was_asked_for(const struct record *record)
{
    const uint32_t signal = record->base->exit_info.signal;
    return signal == SIGTERM || signal == SIGINT || signal == SIGHUP || signal == SIGPIPE;
}

bool process_is_alive(pid_t pid, struct task_stat *stat)
{
    char folder[KERNEL_PATH_BYTES];
    kernel_path_with_number(folder, "/proc/", (uint64_t)pid);
    *stat = (struct task_stat){0};
    if (!kernel_file_lines((struct kernel_file){folder, "/stat"}, kernel_take_stat, stat))
        return kill(pid, 0) == 0 || errno != ESRCH; /* there may be no /proc */
    return stat->state != 'X' && (stat->state != 'Z' || stat->threads > 1);
}

static bool take_pending(char *line, void *is_asked_to_end)
{
    const uint64_t endings = 1U << (SIGKILL - 1) | 1U << (SIGTERM - 1);
    if (strncmp(line, "SigPnd:", 7) == 0 || strncmp(line, "ShdPnd:", 7) == 0)
        *(bool *)is_asked_to_end |= (strtoull(line + 7, NULL, 16) & endings) != 0;
    return true;
}

static bool is_dying(pid_t pid, const struct task_stat *stat)
{
    char folder[KERNEL_PATH_BYTES];
    bool is_asked_to_end = false;
    kernel_path_with_number(folder, "/proc/", (uint64_t)pid);
    kernel_file_lines((struct kernel_file){folder, "/status"}, take_pending, &is_asked_to_end);
    return is_asked_to_end || (stat->flags & TASK_IS_EXITING);
}

/* A signal to a whole group ends a shell at once, and the large program under it a moment later. */
bool endings_await(const struct run *run, int wait_status)
{
    const bool was_signalled = WIFSIGNALED(wait_status) ||
                               WEXITSTATUS(wait_status) == STATUS_OF_TIMEOUT ||
                               WEXITSTATUS(wait_status) == 128 + SIGTERM;
    const uint64_t start_ns = clock_now_ns();
    bool has_one_ended = false;
    for (size_t i = 0; i < run->count && wait_status != 0; i++) {
        const pid_t pid = run->records[i]->base->process.pid;
        struct task_stat stat;
        if (!run->records[i]->is_live)
            continue;
        while (process_is_alive(pid, &stat) &&
               clock_now_ns() - start_ns <
                   (is_dying(pid, &stat) ? DYING_NS : was_signalled * TIDYING_NS))
            clock_sleep_ns(5 * MILLISECOND_NS);
        has_one_ended |= !process_is_alive(pid, &stat);
    }
    return has_one_ended;
}
