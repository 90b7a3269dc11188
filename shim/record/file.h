/* The record file: its disk space, and a name that costs no other process its own record. */
#ifndef SPILLWAY_RECORD_FILE_H
#define SPILLWAY_RECORD_FILE_H

#include "shim/record/format/layout.h"

#include <stdbool.h>

/* Creates PATH.PID with room for a base, and maps it. Warns and returns NULL if it can't. */
struct record_base *file_create(const char *path);

/*
 * Gives the finished file the name `path`, unless another process of this run has it. The record
 * of an earlier run is first renamed to PATH.ITS_PID.
 */
void file_take_name(const char *path);

/* The open record file, or -1 with errno set. */
int file_descriptor(void);

/* Makes sure that writing to these bytes can't fail. Returns 0 or an errno value. */
int file_reserve(int fd, uint64_t offset, uint64_t bytes);

/* True if the process that writes this record still does. */
bool file_is_live(int fd, const struct record_start *start, int32_t pid);

/* Fails with EEXIST instead of replacing anything. */
bool file_rename_if_free(const char *from, const char *to);

/* Moves `path` to PATH.NUMBER, or PATH.NUMBER-2 and so on, without replacing anything. */
bool file_move_aside(const char *path, long number);

#endif
