/* The memory that another process holds, with the page cache of its spill files. */
#ifndef SPILLWAY_BENCH_FOOTPRINT_H
#define SPILLWAY_BENCH_FOOTPRINT_H

#include <stdint.h>
#include <sys/types.h>

struct subject {
    pid_t pid;
    const char *spill_folder;
    uint64_t other_file_bytes; /* resident in mappings of files that are not spill files */
};

/* The number after `key` on a line of /proc/PID/`file`; 0 if there is none. */
uint64_t subject_field(const struct subject *subject, const char *file, const char *key);

/* Updates other_file_bytes. This walks the page tables, so call it seldom. */
void subject_count_other_files(struct subject *subject);

/* RSS plus the spill files' page cache. A page that is both cached and mapped counts once. */
uint64_t subject_footprint_bytes(const struct subject *subject);

#endif
