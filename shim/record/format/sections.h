/*
 * Where the parts of a record lie in its file. A *section* is a table of rows, or a single row, in
 * the base or in each ring. A file's layout gives the place and the lengths of each, so a reader
 * takes what it knows of a row, has zeroes for the rest, and passes over sections that it lacks.
 */
#ifndef SPILLWAY_RECORD_FORMAT_SECTIONS_H
#define SPILLWAY_RECORD_FORMAT_SECTIONS_H

#include "shim/record/format/layout.h"

enum section_home { IN_BASE, IN_RING };

struct section {
    enum section_home home;
    struct stored_section place; /* in this release's struct */
    /* The field that counts the rows in use (a uint32_t in the base). 0 bytes if all are. */
    uint32_t count_offset, count_bytes;
    /* Versions 1 and 2 stored no layout. Their sections lay end to end, and had these lengths. */
    uint32_t old_row_bytes, old_rows[2];
};

/* In the order of a layout's sections, which is also the order in which they must be read. */
extern const struct section sections[];
extern const size_t section_count;

/* The layout that this release writes. `layout` starts as all zeroes. */
void layout_describe(struct stored_layout *layout);

/* The layout of an open record of that version. False if it is cut short or damaged. */
bool layout_read(struct stored_layout *layout, int fd, uint32_t version);

/*
 * Where the file has the byte at `offset` of this release's base or ring, counted from the start of
 * its own, and how many bytes of that row it has from there on. None if it lacks that byte.
 */
struct stored_range {
    uint64_t offset, bytes;
};

struct stored_range layout_find(const struct stored_layout *layout, enum section_home home,
                                size_t offset);

/* Reads some fields of one section of the base. False unless the file has them all. */
bool layout_read_fields(const struct stored_layout *layout, int fd, size_t offset, void *into,
                        size_t bytes);

#endif
