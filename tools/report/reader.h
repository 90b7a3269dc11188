/* Reads a record file into a private copy, checked so that everything in contents.h is safe on it.
 */
#ifndef SPILLWAY_REPORT_READER_H
#define SPILLWAY_REPORT_READER_H

#include "config/complaint.h"
#include "shim/record/format/contents.h"

struct record {
    char *path;
    struct record_base *base;
    struct stored_ring *rings[RECORD_RINGS];
    struct contents
        contents;       /* already added up: contents.totals.shapes has the shapes of its calls */
    bool is_live;       /* its process is still running */
    bool was_replaced;  /* by an exec, as another record of the run shows */
    const char *damage; /* why the record is partial, or NULL */
    const char *naming_note; /* why some sites have no source line, or NULL; see names.h */
};

/* NULL, and a whole sentence with the fix, if nothing can be made of the file. */
struct record *record_read(const char *path, struct complaint *complaint);

/* The same for an open file, which stays open. */
struct record *record_read_from(int fd, const char *path, struct complaint *complaint);

void record_free(struct record *record);

/* Writes back a part of `record->base`, as far as the file has it. Returns 0 or an errno value. */
int record_write_back(const struct record *record, const void *part, size_t bytes);

/* The command can't go on without memory, so these end it instead of failing. */
void *must_allocate(size_t count, size_t item_bytes) __attribute__((returns_nonnull));
void *must_grow(void *items, size_t count, size_t item_bytes) __attribute__((returns_nonnull));
char *must_copy(const char *text) __attribute__((returns_nonnull));

/* For qsort() and tsearch(), on structs that begin with a uint64_t. */
static inline int by_first_number(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left;
    const uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

#endif
