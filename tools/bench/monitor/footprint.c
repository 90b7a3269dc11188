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

enum { MOST_FILES = 256, MINCORE_PAGES = 1 << 16, KIB = 1024 };

static FILE *open_proc(const struct subject *subject, const char *file)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", subject->pid, file);
    return fopen(path, "re");
}

static uint64_t number_after(const char *line, const char *key)
{
    return strncmp(line, key, strlen(key)) == 0 ? strtoull(line + strlen(key), NULL, 10) : 0;
}

uint64_t subject_field(const struct subject *subject, const char *file, const char *key)
{
    FILE *stream = open_proc(subject, file);
    if (!stream)
        return 0;
    uint64_t value = 0;
    for (char line[256]; value == 0 && fgets(line, sizeof line, stream);)
        value = number_after(line, key);
    fclose(stream);
    return value;
}

void subject_count_other_files(struct subject *subject)
{
    FILE *smaps = open_proc(subject, "smaps");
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
        void *view = mmap(NULL, bytes, PROT_READ, MAP_SHARED, fd, at);
        if (view == MAP_FAILED)
            break;
        if (mincore(view, bytes, resident) == 0)
            for (size_t page = 0; page < bytes / page_bytes; page++)
                pages += resident[page] & 1U;
        munmap(view, bytes);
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
static uint64_t spill_cache_bytes(const struct subject *subject)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/fd", subject->pid);
    DIR *descriptors = opendir(path);
    if (!descriptors)
        return 0;
    const size_t folder_length = strlen(subject->spill_folder);
    struct file_set seen = {0};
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
        if (fstat(fd, &status) == 0 && add_if_new(&seen, status.st_ino))
            bytes += cached_bytes(fd);
        close(fd);
    }
    closedir(descriptors);
    return bytes;
}

uint64_t subject_footprint_bytes(const struct subject *subject)
{
    /* Workspace may come or go while the cache is counted; only what stayed was there with it. */
    const uint64_t before_kib = subject_field(subject, "status", "RssAnon:");
    const uint64_t cache_bytes = spill_cache_bytes(subject);
    const uint64_t after_kib = subject_field(subject, "status", "RssAnon:");
    const uint64_t anonymous_kib = before_kib < after_kib ? before_kib : after_kib;
    return anonymous_kib * KIB + subject->other_file_bytes + cache_bytes;
}
