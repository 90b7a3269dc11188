/* The memory that another process holds, with the page cache of its spill and swap files. */
#ifndef SPILLWAY_BENCH_FOOTPRINT_H
#define SPILLWAY_BENCH_FOOTPRINT_H

#include <stdint.h>
#include <sys/types.h>

struct subject {
    pid_t pid;
    pid_t helper_thread; /* of its spillway-pause, which has the swap files open; 0 if none */
    const char *spill_folder;
    uint64_t other_file_bytes; /* resident in mappings of files that are not spill files */
};

/* The number after `key` on a line of /proc/PID/`file`; 0 if there is none. */
uint64_t process_field(pid_t pid, const char *file, const char *key);

/* Updates helper_thread. The helper shares the subject's memory, so it has none to count. */
void subject_find_helper(struct subject *subject);

/* A count from /proc/PID/io, with the helper's share. */
uint64_t subject_disk_bytes(struct subject *subject, const char *key);

/* Updates other_file_bytes. This walks the page tables, so call it seldom. */
void subject_count_other_files(struct subject *subject);

/* RSS plus the spill files' page cache. A page that is both cached and mapped counts once. */
uint64_t subject_footprint_bytes(const struct subject *subject);

#endif
