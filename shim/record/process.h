/* What a record says about its process. Nothing here allocates or takes a lock. */
#ifndef SPILLWAY_RECORD_PROCESS_H
#define SPILLWAY_RECORD_PROCESS_H

#include "shim/os/clock.h"
#include "shim/record/format/layout.h"

#include <limits.h>
#include <stdbool.h>

static inline uint64_t unix_now_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

/* Notes the little that a name needs, and that may have changed by the time there is a record. */
void process_identify(bool forked);
void process_copy_identity(struct stored_process *process);

/* The rest of `base->process`, and the limits. It reads several of the kernel's files. */
void process_describe(struct record_base *base);

/* Only the limits. Unlike the whole description, this is safe on a thread of ours. */
void process_read_limits(struct record_base *base);

/* Whether `ulimit -d` or `ulimit -v` is set, under which even a small allocation can fail. */
bool process_has_ulimit(void);

/* Expands {pid}, {rank}, {job} and {host}. False if the name gets too long. */
bool process_file_name(const struct stored_process *process, const char *pattern,
                       char name[PATH_MAX]);

/* Each leaves "" or 0 for what it can't tell. */
void read_boot_id(char id[40]);
uint64_t folder_inode_of(const char *file);

#endif
