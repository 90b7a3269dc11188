/* What the files of shim/spill share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_SPILL_INTERNAL_H
#define SPILLWAY_SPILL_INTERNAL_H

#include "shim/spill/spill.h"

/* ---- folders.c ---- */

struct statfs;
enum folder_kind filesystem_kind(const struct statfs *filesystem);

/* Appends the default folders that lie on disks for which the list has no usable folder. */
void folders_add_defaults(struct folders *folders);

/* Why files can't be created in the folder now, or NULL. */
const char *folder_obstacle(const struct folder *folder);

/*
 * Why no pool may lie there, or NULL. A write to a pool that finds the disk full is a SIGBUS. The
 * swap needs no reservation, since it keeps each page until its write has succeeded.
 */
const char *folder_pool_obstacle(const struct folder *folder);

/* ---- page_marks.c ---- */

/* For a pool that is going away. */
void page_marks_drop(struct pool *pool);

/* ---- writeback.c ---- */
/* As spill.h explains, no caller may ignore an error from these. */

/* Only asks whether any write has failed, including those that the kernel began by itself. */
MUST_CHECK int writeback_error(int fd);

/*
 * From the beginning to the end, the caller takes new space in the file by writing to it. A full
 * disk is then that reservation's failure, whichever thread hears of it. The end takes the error
 * that the caller heard itself, and returns the reservation's. One reservation at a time.
 */
void writeback_reservation_begin(int fd);
MUST_CHECK int writeback_reservation_end(int fd, int error, bool file_holds_data);

#endif
