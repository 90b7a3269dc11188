/*
 * The kernel's small text files, read from inside malloc: no allocation, no lock, no cancellation
 * point. These calls may change errno.
 */
#ifndef SPILLWAY_OS_KERNEL_FILE_H
#define SPILLWAY_OS_KERNEL_FILE_H

#include "planner/common/bytes.h"

#include <stdbool.h>
#include <stddef.h>

/* Far above the longest cgroup paths in use. A longer path counts as a missing file. */
#define KERNEL_PATH_BYTES 768

/* A file is named by the folder and the name, joined as they are. */
struct kernel_file {
    const char *folder;
    const char *name;
};

/* May change `line`, which has no newline and is cut off after about 2 KiB. False to stop. */
typedef bool line_visitor(char *line, void *context);

/* False if the file can't be opened or read. */
bool kernel_file_lines(struct kernel_file file, line_visitor *visit, void *context);

/* The same, but never through another thread. It uses no thread-local variable, not even errno. */
bool kernel_file_lines_here(struct kernel_file file, line_visitor *visit, void *context);

/* The same for a file that is open already, from its start. */
bool kernel_descriptor_lines(long fd, line_visitor *visit, void *context);

/* The number that `text` starts with, scaled by a "kB" after it; else UNBOUNDED. */
uint64_t kernel_number(const char *text);

/* The same for the word that follows `skipped` spaces. */
uint64_t kernel_number_after(const char *text, unsigned skipped);

/* A visitor that sets a uint64_t to the number on the first line. */
line_visitor kernel_take_number;

/* Some fields of /proc/PID/stat. A number that is missing there is UNBOUNDED. */
struct task_stat {
    char state; /* such as 'R' or 'Z' */
    uint64_t parent;
    uint64_t flags;
    uint64_t threads;
    uint64_t start_ticks;
};

/* The kernel's PF_EXITING and PF_FORKNOEXEC. exec() clears the second. */
enum { TASK_IS_EXITING = 0x4, TASK_HAS_NOT_EXECUTED = 0x40 };

/* A visitor that sets a `struct task_stat`. */
line_visitor kernel_take_stat;

/* Visits the numbers in a folder such as /proc/PID/task. False if it can't be read. */
bool kernel_folder_numbers(long folder_fd, void (*visit)(long number, void *context),
                           void *context);

/* What close_range() does since Linux 5.9. False if /proc can't list them. */
bool kernel_close_each_descriptor(void);

/* The number that is the whole file. UNBOUNDED if there is none, as for "max". */
uint64_t kernel_file_number(struct kernel_file file);

/* A line such as "MemTotal:  16 kB" or "shmem 4096". */
struct kernel_field {
    const char *key;
    uint64_t *value; /* left as it is if the line is missing */
};

/* `fields` ends with a NULL key. False if the file can't be read. */
bool kernel_file_fields(struct kernel_file file, const struct kernel_field *fields);

/*
 * The same for a file that has been read into `text`, which is unchanged on return. A last line
 * with no newline may have been cut off, and is ignored.
 */
void kernel_text_fields(char *text, const struct kernel_field *fields);

/* Makes a path of KERNEL_PATH_BYTES such as "/proc/12", without the help of stdio. */
void kernel_path_with_number(char *path, const char *start, uint64_t number);

/* Adds `more` to a path of KERNEL_PATH_BYTES. False, and no change, if it would not fit. */
bool kernel_path_append(char *path, const char *more);

#endif
