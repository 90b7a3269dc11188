/* An unlinked file that backs spilled memory. Functions that return int give 0 or an errno value.
 */
#ifndef SPILLWAY_SPILL_SPILL_FILE_H
#define SPILLWAY_SPILL_SPILL_FILE_H

#include "shim/os/memory/touched.h"
#include "shim/os/proc/descriptor.h"

#include <linux/magic.h>
#include <stdint.h>

struct spill_file {
    struct descriptor cached;
    struct descriptor direct; /* O_DIRECT, where the filesystem has it */
    uint32_t direct_alignment;
    uint32_t filesystem; /* its magic number, as in statfs(2); 0 if unknown */
};

static inline bool is_on_overlay(const struct spill_file *file)
{
    return file->filesystem == OVERLAYFS_SUPER_MAGIC;
}

int spill_file_create(const char *folder, struct spill_file *file);
void spill_file_close(struct spill_file *file);

/*
 * Takes disk space for a range that holds no data, so that no write to it can fail later. If other
 * ranges hold data, a failed write that could have been theirs aborts. One thread at a time.
 */
int spill_file_reserve(const struct spill_file *file, uint64_t offset, uint64_t bytes,
                       bool others_hold_data);

/* Gives up a range's data and its reservation. It then reads as zeroes. */
int spill_file_discard(const struct spill_file *file, uint64_t offset, uint64_t bytes);

/* Makes a range read as zeroes, and keeps its reservation. */
int spill_file_clear(const struct spill_file *file, uint64_t offset, uint64_t bytes);

/*
 * How much of a range has been used since it was last discarded or cleared, after a prefix that is
 * known to have been. It is all of the range if the filesystem can't tell.
 */
struct touched spill_file_used(const struct spill_file *file, uint64_t offset, uint64_t bytes,
                               uint64_t prefix_bytes);

/* Writes all of the file and drops it from the page cache. Aborts if any write to it has failed. */
void spill_file_flush(const struct spill_file *file);

/* Copies a range into space that a new file has reserved, and leaves little in the page cache. */
int spill_file_copy(const struct spill_file *from, const char *from_mapping,
                    const struct spill_file *to, uint64_t offset, uint64_t bytes);

/* Whole transfers on a descriptor from descriptor_get(). */
int file_read(int fd, void *into, uint64_t bytes, uint64_t offset);
int file_write(int fd, const void *from, uint64_t bytes, uint64_t offset);

#endif
