/*
 * What /proc and the cgroups say about this process, and the descriptors that we keep open. The
 * caller owns what is read. Only known_limit_export() calls malloc, so the rest can be used from
 * inside malloc. On a thread of ours, a read may wait for another that opens the file.
 */
#ifndef SPILLWAY_OS_PROC_PROC_H
#define SPILLWAY_OS_PROC_PROC_H

#include "planner/paging/paging.h"

#include <sys/types.h>

/* ---- kernel_file.c ---- */
/*
 * The kernel's small text files, read from inside malloc: no allocation, no lock, no cancellation
 * point. These calls may change errno.
 */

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
    uint64_t user_ticks;
    uint64_t threads;
    uint64_t start_ticks;
};

/* The kernel's PF_EXITING, and PF_FORKNOEXEC, which exec() clears. */
enum { TASK_IS_EXITING = 0x4, TASK_HAS_NOT_EXECUTED = 0x40 };

/* A visitor that sets a `struct task_stat`. */
line_visitor kernel_take_stat;

/* Visits the numbers in a folder such as /proc/PID/task. False if it can't be read. */
bool kernel_folder_numbers(long folder_fd, void (*visit)(long number, void *context),
                           void *context);

/* The same for a folder that is not open yet. */
bool kernel_path_numbers(const char *path, void (*visit)(long number, void *context),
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

/* ---- cgroup_place.c ---- */
/* Where the files of this process's memory cgroup are. */

enum cgroup_version { CGROUP_NONE, CGROUP_V1, CGROUP_V2 };

/* The process's cgroup in the hierarchy that has the memory controller. */
struct cgroup_membership {
    enum cgroup_version version;
    char path[KERNEL_PATH_BYTES]; /* with no slash at the end, so "" for the top */
};

/* A mount of that hierarchy, which shows the cgroup `root` at the folder `point`. */
struct cgroup_mount {
    enum cgroup_version version; /* CGROUP_NONE if no mount shows the process's cgroup */
    char root[KERNEL_PATH_BYTES / 2];
    char point[KERNEL_PATH_BYTES / 2];
};

/* Each returns false if its file, proc/self/cgroup or proc/self/mountinfo, can't be read. */
bool cgroup_read_membership(const char *root, struct cgroup_membership *membership);
bool cgroup_find_mount(const char *root, const struct cgroup_membership *membership,
                       struct cgroup_mount *mount);

/* The cgroup's path below the mount point; NULL if this mount does not show it. */
const char *cgroup_below_mount(const struct cgroup_membership *membership,
                               const struct cgroup_mount *mount);

/* ---- snapshot.c ---- */
/*
 * What the kernel says about this process's memory and its limits. No descriptor stays open. A
 * value that could not be read is UNBOUNDED, never an error or zero.
 */

struct snapshot {
    uint64_t rss_bytes;
    uint64_t rss_anonymous_bytes;
    uint64_t rss_shared_memory_bytes; /* in /dev/shm or the like */
    uint64_t peak_rss_bytes;
    uint64_t pinned_bytes; /* registered with a device, or with io_uring */
    uint64_t system_total_bytes;
    uint64_t system_available_bytes;
    uint64_t cgroup_limit_bytes;     /* of the cgroup with the tightest allowance */
    uint64_t cgroup_available_bytes; /* clean page cache counts as available */
    uint64_t cgroup_dirty_bytes;     /* dirty or under writeback there; 0 if unknown */
    uint64_t cgroup_oom_kills;
    uint64_t available_bytes; /* the smaller of system and cgroup */
    enum headroom_source source;
    uint64_t data_limit_bytes; /* RLIMIT_DATA */
    uint64_t data_used_bytes;
    uint64_t address_limit_bytes; /* RLIMIT_AS */
    uint64_t address_used_bytes;
    uint64_t cgroup_id; /* names the outermost cgroup with the least limit; 0 without one */
};

/* Reads /proc and the cgroup files that it leads to. Any thread may call. */
void snapshot_take(struct snapshot *snapshot);

/* Only the limit of the cgroup, which costs less. Not for a thread of ours. */
uint64_t snapshot_cgroup_limit_bytes(void);

/*
 * For tests: a folder that snapshot_take() reads in place of "/". What that tree lacks of proc/self
 * is still read live. Without the variable, the root is "".
 */
#define SNAPSHOT_ROOT_VARIABLE "SPILLWAY_PROC_ROOT"
const char *snapshot_root(void);

/* ---- cgroup.c ---- */

/*
 * Adds what a memory cgroup and its ancestors still allow to a snapshot that has the process's own
 * fields, from the cgroup `below` the mount point under `root`.
 */
void cgroup_read(const char *root, const struct cgroup_mount *mount, const char *below,
                 struct snapshot *snapshot);

/* ---- descriptor.c ---- */
/*
 * A descriptor that we keep open inside someone else's process. It sits above the numbers that
 * programs use, and closes on exec. The program may still close it and reuse the number, so every
 * use starts with descriptor_get().
 */

/* All zeroes is a closed descriptor. */
struct descriptor {
    bool open;
    bool is_remote; /* its owner sets this for a file on a network filesystem */
    int number;
    dev_t device;
    ino_t inode;
};

/*
 * Has the kernel make room for our numbers, if the process still has one thread. Once it has more,
 * growing its table of descriptors takes ten milliseconds.
 */
void descriptors_make_room(void);

/* Takes over `fd`, which may be -1. */
struct descriptor descriptor_keep(int fd);

/* The number, or -1 if it no longer names our file. */
int descriptor_get(const struct descriptor *descriptor);
void descriptor_close(struct descriptor *descriptor);

/*
 * pread() from the file at `path`, which `descriptor` keeps open. If it is closed, a thread of the
 * program's opens it for good. One of ours opens it for this read only, in a private table.
 */
ssize_t descriptor_read(struct descriptor *descriptor, const char *path, void *into, size_t bytes,
                        off_t offset);

/* ---- known_limit.c ---- */
/*
 * A cgroup's limit takes seven files or more to find, which is a third of the life of a small tool.
 * So `spillway run` hands down what it has found. That only decides whether a process starts to
 * watch its memory at once: every reading of the budget goes to the files.
 */

void known_limit_export(const struct snapshot *snapshot);

/* The limit that was handed down, if this process is still in that cgroup. Otherwise it is read. */
uint64_t known_limit_of_cgroup(void);

/* ---- pagemap.c ---- */
/* Which of this process's pages are resident: quick enough to ask a thousand times a second. */

/* One read covers a chunk at most. */
#define PAGEMAP_MOST_PAGES CHUNK_MOST_PAGES

/* Keeps two /proc files open. Starts as all zeroes, and serves one thread at a time. */
struct pagemap {
    struct descriptor totals;
    struct descriptor pages;
};

struct resident {
    uint64_t total_bytes;
    uint64_t file_bytes; /* mapped files and shared memory */
};

/* From the text of /proc/PID/statm. All zeroes if that is something else. */
struct resident resident_in_statm(const char *text);

/*
 * On a thread of ours, each read would have to open its file anew in another thread. This opens
 * both for good, and is for when no thread of the program's can be about to open a file.
 */
struct pagemap pagemap_open(void);

bool pagemap_read_totals(struct pagemap *pagemap, struct resident *resident);

/* Sets one flag per page: whether the page is mapped, or swapped out. False if it can't be told. */
bool pagemap_read(struct pagemap *pagemap, const void *start, size_t pages, unsigned char *present);

/* In a forked child, the files still describe the parent. */
void pagemap_close(struct pagemap *pagemap);

#endif
