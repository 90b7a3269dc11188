#include "tools/cli/internal.h"

#include "shim/pause/pause.h"
#include "tools/report/report.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct short_text proc_folder(pid_t pid)
{
    struct short_text folder;
    snprintf(folder.text, sizeof folder.text, "/proc/%d", (int)pid);
    return folder;
}

static FILE *open_file_of(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    return fopen(path, "re");
}

static void read_text(pid_t pid, const char *name, char *text, size_t text_bytes)
{
    FILE *stream = open_file_of(pid, name);
    size_t length = stream ? fread(text, 1, text_bytes - 1, stream) : 0;
    if (stream)
        fclose(stream);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(text[i] == '\0' || text[i] == '\n' ? ' ' : text[i]);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    text[length] = '\0';
}

bool process_variable(pid_t pid, const char *name, char *value, size_t value_bytes)
{
    FILE *stream = open_file_of(pid, "environ");
    const size_t length = strlen(name);
    char *variable = NULL;
    size_t capacity = 0;
    bool found = false;
    while (stream && !found && getdelim(&variable, &capacity, '\0', stream) > 0)
        found = strncmp(variable, name, length) == 0 && variable[length] == '=';
    snprintf(value, value_bytes, "%s", found ? variable + length + 1 : "");
    if (stream)
        fclose(stream);
    free(variable);
    return found;
}

/* `spillway run` has its job in no environment that can be read, but holds its folder open. */
static void look_for_run_folder(long fd, void *context)
{
    struct process *process = context;
    char link[64];
    char path[sizeof process->folder] = "";
    struct run_note note;
    snprintf(link, sizeof link, "/proc/%d/fd/%ld", (int)process->pid, fd);
    if (readlink(link, path, sizeof path - 1) > 0 && run_note_read(path, &note) &&
        note.pid == process->pid) {
        memcpy(process->folder, path, sizeof path);
        memcpy(process->job, note.job, sizeof note.job);
        process->is_spillway = true;
    }
}

static void read_job(struct process *process)
{
    char name[32];
    read_text(process->pid, "comm", name, sizeof name);
    process->is_spillway = strcmp(name, HELPER_NAME) == 0 || strcmp(name, WITNESS_NAME) == 0;
    process_variable(process->pid, VARIABLE_JOB, process->job, sizeof process->job);
    process_variable(process->pid, VARIABLE_RUN_FOLDER, process->folder, sizeof process->folder);
    if (strcmp(name, "spillway") != 0)
        return;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", (int)process->pid);
    kernel_path_numbers(path, look_for_run_folder, process);
}

static bool take_owner(char *line, void *uid)
{
    if (strncmp(line, "Uid:", 4) != 0)
        return true;
    *(uint64_t *)uid = kernel_number(line + 4);
    return false;
}

static uint64_t owner_of(pid_t pid)
{
    uint64_t uid = UNBOUNDED;
    kernel_file_lines((struct kernel_file){proc_folder(pid).text, "/status"}, take_owner, &uid);
    return uid;
}

static void add_process(long pid, void *context)
{
    struct processes *list = context;
    struct process process = {.pid = (pid_t)pid};
    if (pid == getpid() || owner_of(process.pid) != getuid() ||
        !process_is_alive(process.pid, &process.stat))
        return;
    kernel_file_fields((struct kernel_file){proc_folder(process.pid).text, "/status"},
                       (const struct kernel_field[]){{"VmRSS", &process.rss_bytes},
                                                     {"VmHWM", &process.peak_rss_bytes},
                                                     {"RssAnon", &process.anonymous_bytes},
                                                     {"RssShmem", &process.shared_memory_bytes},
                                                     {"VmSwap", &process.kernel_swap_bytes},
                                                     {0}});
    read_text(process.pid, "cmdline", process.command, sizeof process.command);
    read_job(&process);
    list->all = must_grow(list->all, list->count + 1, sizeof process);
    list->all[list->count++] = process;
}

static int by_pid(const void *left, const void *right)
{
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

const struct process *processes_find(const struct processes *list, pid_t pid)
{
    return bsearch(&(struct process){.pid = pid}, list->all, list->count, sizeof *list->all,
                   by_pid);
}

/* A program that sets its own title writes over its environment. */
static void inherit_job(const struct processes *list, struct process *process)
{
    const struct process *ancestor = process;
    for (size_t depth = 0; ancestor && !ancestor->job[0] && depth < list->count; depth++)
        ancestor = processes_find(list, (pid_t)ancestor->stat.parent);
    if (ancestor && ancestor != process) {
        memcpy(process->job, ancestor->job, sizeof process->job);
        memcpy(process->folder, ancestor->folder, sizeof process->folder);
    }
}

struct processes processes_read(void)
{
    struct processes list = {must_allocate(1, sizeof *list.all), 0};
    kernel_path_numbers("/proc", add_process, &list);
    qsort(list.all, list.count, sizeof *list.all, by_pid);
    for (size_t i = 0; i < list.count; i++)
        inherit_job(&list, &list.all[i]);
    return list;
}

bool pid_parse(const char *text, pid_t *pid)
{
    const uint64_t number = text[strspn(text, "0123456789")] ? UNBOUNDED : kernel_number(text);
    *pid = number <= INT_MAX ? (pid_t)number : 0;
    return *pid > 0;
}

const struct process *processes_demand(const struct processes *list, pid_t pid)
{
    const struct process *process = processes_find(list, pid);
    const uint64_t owner = owner_of(pid);
    if (process)
        return process;
    if (owner != UNBOUNDED && owner != getuid())
        message("process %d belongs to another user.\n  Fix: run this command as that user.",
                (int)pid);
    else
        message("no process %d is running on this host.\n"
                "  Fix: spillway ps lists your jobs, and spillway report --last explains one that "
                "has died.",
                (int)pid);
    return NULL;
}

uint64_t process_age_ns(const struct process *process)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return sub_u64((uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec,
                   mul_u64(process->stat.start_ticks, SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK)));
}
