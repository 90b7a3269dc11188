/*
 * Writing a spill file's dirty pages to the disk, and what happens if that fails.
 *
 * After a failed write the kernel marks the page clean, and may drop it at any time. It reports the
 * error once, to whoever asks first about any part of the file, and does not say which page it
 * was. So no caller may ignore an error from these functions, which return 0 or an errno value.
 * `fd` comes from descriptor_get(), and they do nothing if it is -1.
 */
#ifndef SPILLWAY_SPILL_WRITEBACK_H
#define SPILLWAY_SPILL_WRITEBACK_H

#include <stdbool.h>
#include <stdint.h>

#define MUST_CHECK __attribute__((warn_unused_result))

/* Starts writing a range, and does not wait. */
MUST_CHECK int writeback_start(int fd, uint64_t offset, uint64_t bytes);

/* Finishes writing a range. Only if that succeeded, it drops the range from the page cache. */
MUST_CHECK int writeback_and_drop(int fd, uint64_t offset, uint64_t bytes);

/* Only asks whether any write has failed, including those that the kernel began by itself. */
MUST_CHECK int writeback_error(int fd);

/*
 * On overlayfs the three above reach no page and hear no error. This does both, through a shared
 * mapping of the file, but costs a flush of the disk's cache.
 */
MUST_CHECK int writeback_through_mapping(char *start, uint64_t bytes);

/* Starts writing a range on overlayfs too, but also drops its clean pages that are not mapped. */
void writeback_start_by_advice(int fd, uint64_t offset, uint64_t bytes);

/* For a file that holds the program's data: unless `error` is 0, explains and aborts. */
void writeback_require(int fd, int error);

/*
 * Between these two, the caller takes new space in the file by writing to it. A full disk is then
 * that reservation's failure, whichever thread hears of it. The second takes the error that the
 * caller heard itself, and returns the reservation's. One reservation at a time.
 */
void writeback_reservation_begin(int fd);
MUST_CHECK int writeback_reservation_end(int fd, int error, bool file_holds_data);

#endif
