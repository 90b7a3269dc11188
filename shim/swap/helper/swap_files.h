/*
 * The helper's swap files, and the space in them. It keeps no account of that space: an *extent* of
 * a file is in use if a survey shows it mapped, and free otherwise. An extent that a forked process
 * may map is *forked*, and is neither written nor freed. Files that we only inherited are all
 * forked. The file of a pool that fork() has frozen is *adopted*: it gets no new extents, and is
 * closed once none of it is mapped.
 */
#ifndef SPILLWAY_SWAP_HELPER_SWAP_FILES_H
#define SPILLWAY_SWAP_HELPER_SWAP_FILES_H

#include "shim/swap/helper/helper.h"

struct swap_extent {
    int file;
    uint64_t offset;
};

/* For an address in a swapped candidate. */
static inline struct swap_extent swap_extent_at(const struct candidate *candidate,
                                                uintptr_t address)
{
    return (struct swap_extent){candidate->file,
                                candidate->mapping.offset + address - candidate->mapping.start};
}

/* Once in each new helper. */
void swap_files_prepare(void);

/* Takes over the handover, if there is one. If that fails, its file counts as inherited. */
void swap_files_adopt(void);

/*
 * Inside a pause, after its survey. It comes before swap_file_is_writable(), swap_files_allocate(),
 * swap_file_write(), swap_files_flush(), swap_file_find_data() and swap_file_clear().
 */
bool swap_files_begin(const struct survey *survey);

/* Whether changed pages that map the extent may be written over the ones that they hide. */
bool swap_file_is_writable(struct swap_extent extent, uint64_t bytes);

/* Free space for the memory at `address`, in a new file if need be. False if no folder has room. */
bool swap_files_allocate(uintptr_t address, uint64_t bytes, struct swap_extent *extent);

/* Once the flush has returned true, all that was written is on the disk. */
bool swap_file_write(struct swap_extent extent, uintptr_t start, uint64_t bytes);
bool swap_files_flush(void);

/* Narrows offsets in an open file to their first run that is no hole. False if there is none. */
bool swap_file_find_data(int file, struct keyed *offsets);

/* Makes a writable extent read as zeroes. Pages that hide it stay as they are. */
bool swap_file_clear(struct swap_extent extent, uint64_t bytes);

/* Whether anything has been written through the page cache since the last flush. */
bool swap_files_await_flush(void);

/* A private mapping of the extent, at an address of the kernel's choice; or 0. */
uintptr_t swap_file_map(struct swap_extent extent, uint64_t bytes, int protection);

/* True until a mount has refused a mapping that is executable. */
bool swap_files_can_hold_code(void);

bool swap_file_is_open(int file);

/* The extent as a span, which internal.h defines. It stops at the end of the file. */
struct keyed swap_span_of(struct swap_extent extent, uint64_t bytes);

/* It has no bytes unless we have the span's file open. */
struct file_range swap_span_range(struct keyed span);

/* posix_fadvise(), if we have the span's file open. A drop skips the pages that are mapped. */
void swap_span_advise(struct keyed span, int advice);
void swap_span_drop_cache(struct keyed span);

/* Whether the files hold much more than is mapped, or a file is no longer mapped at all. */
bool swap_files_have_unused_space(const struct survey *survey);

/* Gives free extents back to the disk. It follows swap_files_begin(), before any allocation. */
void swap_files_give_back(void);

#endif
