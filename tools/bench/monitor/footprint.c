#include "tools/bench/monitor/footprint.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_cachestat
#define SYS_cachestat 451
#endif

enum { MOST_FILES = 1024, MINCORE_PAGES = 1 << 16, KIB = 1024 };

static FILE *open_proc(pid_t pid, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, file);
    return fopen(path, "re");
}

static uint64_t number_after(const char *line, const char *key)
{
    return strncmp(line, key, strlen(key)) == 0 ? strtoull(line + strlen(key), NULL, 10) : 0;
}

uint64_t process_field(pid_t pid, const char *file, const char *key)
{
    FILE *stream = open_proc(pid, file);
    if (!stream)
        return 0;
    uint64_t value = 0;
    for (char line[256]; value == 0 && fgets(line, sizeof line, stream);)
        value = number_after(line, key);
    fclose(stream);
    return value;
}

static bool is_helper(pid_t pid)
{
    FILE *stream = open_proc(pid, "comm");
    if (!stream)
        return false;
    char name[32];
    const bool matches = fgets(name, sizeof name, stream) && strcmp(name, "spillway-pause\n") == 0;
    fclose(stream);
    return matches;
}

/* The first answer of `ask` about a thread of the process that is not 0. */
static pid_t search_threads(pid_t pid, pid_t (*ask)(pid_t pid, pid_t thread))
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads)
        return 0;
    pid_t found = 0;
    for (const struct dirent *entry; found == 0 && (entry = readdir(threads));) {
        if (entry->d_name[0] != '.')
            found = ask(pid, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    closedir(threads);
    return found;
}

static pid_t unless_first(pid_t pid, pid_t thread)
{
    return thread == pid ? 0 : thread;
}

/* The helper's first thread has exited, and its second does the work. */
static pid_t helper_among_children(pid_t pid, pid_t thread)
{
    char file[48];
    snprintf(file, sizeof file, "task/%d/children", thread);
    FILE *children = open_proc(pid, file);
    if (!children)
        return 0;
    pid_t found = 0;
    for (char word[16]; found == 0 && fscanf(children, "%15s", word) == 1;) {
        const pid_t child = (pid_t)strtol(word, NULL, 10);
        if (is_helper(child))
            found = search_threads(child, unless_first);
    }
    fclose(children);
    return found;
}

void subject_find_helper(struct subject *subject)
{
    if (subject->helper_thread == 0 || process_field(subject->helper_thread, "stat", "") == 0)
        subject->helper_thread = search_threads(subject->pid, helper_among_children);
}

uint64_t subject_disk_bytes(struct subject *subject, const char *key)
{
    subject_find_helper(subject);
    const uint64_t own_bytes = process_field(subject->pid, "io", key);
    const uint64_t helper_bytes = process_field(subject->helper_thread, "io", key);
    /* If the helper has just been reaped, its share has moved to the subject. */
    return helper_bytes > 0 ? own_bytes + helper_bytes : process_field(subject->pid, "io", key);
}

void subject_count_other_files(struct subject *subject)
{
    FILE *smaps = open_proc(subject->pid, "smaps");
    if (!smaps)
        return;
    uint64_t kib = 0;
    bool counted = false;
    for (char line[PATH_MAX + 128]; fgets(line, sizeof line, smaps);) {
        const bool starts_mapping = line[strspn(line, "0123456789abcdef")] == '-';
        if (starts_mapping)
            counted = strchr(line, '/') && !strstr(line, subject->spill_folder);
        else if (counted)
            kib += number_after(line, "Rss:") - number_after(line, "Anonymous:");
    }
    fclose(smaps);
    subject->other_file_bytes = kib * KIB;
}

static uint64_t pages_by_mincore(int fd, off_t start, off_t end, size_t page_bytes)
{
    static unsigned char resident[MINCORE_PAGES];
    const off_t step = (off_t)(MINCORE_PAGES * page_bytes);
    uint64_t pages = 0;
    for (off_t at = start; at < end; at += step) {
        const size_t bytes = (size_t)(end - at < step ? end - at : step);
        void *mapping = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, at);
        if (mapping == MAP_FAILED)
            break;
        if (mincore(mapping, bytes, resident) == 0)
            for (size_t page = 0; page < bytes / page_bytes; page++)
                pages += resident[page] & 1U;
        munmap(mapping, bytes);
    }
    return pages;
}

static uint64_t cached_bytes(int fd)
{
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const uint64_t whole_file[2] = {0, 0};
    uint64_t counts[5] = {0}; /* struct cachestat, which starts with the pages cached */
    if (syscall(SYS_cachestat, fd, whole_file, counts, 0) == 0)
        return counts[0] * page_bytes;

    /* Before Linux 6.5. The files are sparse and can be huge, so step over their holes. */
    uint64_t pages = 0;
    for (off_t start = lseek(fd, 0, SEEK_DATA); start >= 0;) {
        const off_t end = lseek(fd, start, SEEK_HOLE);
        if (end <= start)
            break;
        pages += pages_by_mincore(fd, start, end, page_bytes);
        start = lseek(fd, end, SEEK_DATA);
    }
    return pages * page_bytes;
}

struct file_set {
    ino_t inodes[MOST_FILES];
    size_t count;
};

static bool add_if_new(struct file_set *set, ino_t inode)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->inodes[i] == inode)
            return false;
    if (set->count < MOST_FILES)
        set->inodes[set->count++] = inode;
    return true;
}

/* Files are opened anew each time: holding one would spare the subject the cost of deleting it. */
static uint64_t spill_cache_bytes(const struct subject *subject, pid_t owner, struct file_set *seen)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", owner);
    DIR *descriptors = opendir(path);
    if (!descriptors)
        return 0;
    const size_t folder_length = strlen(subject->spill_folder);
    uint64_t bytes = 0;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        const ssize_t length = readlinkat(dirfd(descriptors), entry->d_name, path, sizeof path);
        if (length <= (ssize_t)folder_length ||
            memcmp(path, subject->spill_folder, folder_length) != 0)
            continue;
        const int fd = openat(dirfd(descriptors), entry->d_name, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        struct stat status;
        if (fstat(fd, &status) == 0 && add_if_new(seen, status.st_ino))
            bytes += cached_bytes(fd);
        close(fd);
    }
    closedir(descriptors);
    return bytes;
}

uint64_t subject_footprint_bytes(const struct subject *subject)
{
    /* Workspace may come or go while the cache is counted; only what stayed was there with it. */
    const uint64_t before_kib = process_field(subject->pid, "status", "RssAnon:");
    struct file_set seen = {0};
    uint64_t cache_bytes = spill_cache_bytes(subject, subject->pid, &seen);
    if (subject->helper_thread != 0)
        cache_bytes += spill_cache_bytes(subject, subject->helper_thread, &seen);
    const uint64_t after_kib = process_field(subject->pid, "status", "RssAnon:");
    const uint64_t anonymous_kib = before_kib < after_kib ? before_kib : after_kib;
    return anonymous_kib * KIB + subject->other_file_bytes + cache_bytes;
}
