#include "shim/record/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>

/* It points to the record, so the command finds one that lies elsewhere. */
#define NOTE_OF_OPEN_RECORD ".open-"
#define NOTE_OF_WARNING ".warned-"
/* The kernel remembers that this one name is missing, but searches the folder for each pid. */
#define NOTE_OF_ANY_RECORD ".any-"

static char folder[KERNEL_PATH_BYTES - 32]; /* empty if there is no run */

void run_notes_start(void)
{
    const char *path = variable_get(VARIABLE_RUN_FOLDER);
    if (path && *path == '/' && strlen(path) < sizeof folder)
        TEXT_COPY(folder, path);
}

bool run_notes_has_folder(void)
{
    return folder[0] != '\0';
}

static void path_in_folder(char path[KERNEL_PATH_BYTES], const char *kind, uint64_t number)
{
    char stem[KERNEL_PATH_BYTES] = "";
    kernel_path_append(stem, folder);
    kernel_path_append(stem, "/");
    kernel_path_append(stem, kind);
    kernel_path_with_number(path, stem, number);
}

/* 0, or minus an errno value. */
static long write_note(const char *kind, uint64_t number, const char *text)
{
    char path[KERNEL_PATH_BYTES];
    path_in_folder(path, kind, number);
    return RAW(SYS_symlinkat, text, AT_FDCWD, path);
}

static bool exists(const char *kind, uint64_t number)
{
    char path[KERNEL_PATH_BYTES];
    path_in_folder(path, kind, number);
    char first = 0;
    const long result = RAW(SYS_readlinkat, AT_FDCWD, path, &first, 1);
    return result >= 0 || result == -EINVAL; /* which is a file that is no link */
}

bool run_notes_read(const char *name, char *text, size_t text_bytes)
{
    if (!folder[0])
        return false;
    char path[KERNEL_PATH_BYTES] = "";
    kernel_path_append(path, folder);
    kernel_path_append(path, "/");
    kernel_path_append(path, name);
    const long length = RAW(SYS_readlinkat, AT_FDCWD, path, text, text_bytes - 1);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

static bool is_in_folder(const char *kind, pid_t pid)
{
    return folder[0] && exists(NOTE_OF_ANY_RECORD, 0) && exists(kind, (uint64_t)pid);
}

bool run_notes_has_record(pid_t pid)
{
    return is_in_folder("", pid);
}

void run_notes_record_opened(pid_t pid)
{
    if (!folder[0])
        return;
    write_note(NOTE_OF_ANY_RECORD, 0, ".");
    if (write_note(NOTE_OF_OPEN_RECORD, (uint64_t)pid, store.path) != -EEXIST)
        return;
    run_notes_record_finished(pid); /* that of the program before an exec() */
    write_note(NOTE_OF_OPEN_RECORD, (uint64_t)pid, store.path);
}

void run_notes_record_finished(pid_t pid)
{
    char path[KERNEL_PATH_BYTES];
    path_in_folder(path, NOTE_OF_OPEN_RECORD, (uint64_t)pid);
    if (folder[0])
        RAW(SYS_unlinkat, AT_FDCWD, path, 0);
}

static void write_number(const char *kind, int32_t pid, int number)
{
    const char digits[] = {(char)('0' + number / 100 % 10), (char)('0' + number / 10 % 10),
                           (char)('0' + number % 10), '\0'};
    write_note(kind, (uint64_t)pid, digits);
}

void record_child_signal(int32_t pid, int signal)
{
    if (folder[0] && signal != SIGPIPE && !attribution_is_stopped())
        write_number(NOTE_OF_SIGNAL, pid, signal);
}

void record_child_exit(int32_t pid, int status)
{
    if (!attribution_is_stopped() && is_in_folder(NOTE_OF_OPEN_RECORD, pid))
        write_number(NOTE_OF_EXIT, pid, status);
}

void record_warn_of_kill(const char *words)
{
    if (!folder[0] || write_note(NOTE_OF_WARNING, 0, ".") != -EEXIST)
        stats_say(words);
}

/* The run holds a lock on its folder for as long as it lives. */
static bool run_is_alive(void)
{
    const long fd = RAW(SYS_openat, AT_FDCWD, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return false;
    const bool is_alive = RAW(SYS_flock, fd, LOCK_SH | LOCK_NB) == -EWOULDBLOCK;
    RAW(SYS_close, fd);
    return is_alive;
}

bool run_notes_hand_over_summary(void)
{
    if (!folder[0] || store.path[0] != '/' || !run_is_alive())
        return false;
    long result = -EEXIST;
    for (uint64_t number = 0; number < MOST_HANDED_SUMMARIES && result == -EEXIST; number++)
        result = write_note(NOTE_OF_SUMMARY, number, store.path);
    if (result == 0)
        __atomic_fetch_or(&store.base->start.flags, RECORD_HANDED_SUMMARY, __ATOMIC_RELEASE);
    return result == 0;
}
