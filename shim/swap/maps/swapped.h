/*
 * What the program's threads and the helper tell each other about swapped memory. Nothing here
 * takes a lock. A forked child inherits all of it, as it does the memory.
 */
#ifndef SPILLWAY_SWAP_SWAPPED_H
#define SPILLWAY_SWAP_SWAPPED_H

#include "planner/common/sort.h"
#include "shim/swap/maps/maps.h"

enum { SWAP_FILES_MOST = 128 };

/*
 * A swap file that this process may have mapped. Its anchor is a shared mapping of a page, which
 * keeps the file in being, so that no other file can take its identity while it is listed.
 */
struct listed_file {
    _Atomic uintptr_t anchor; /* 0 for a free entry */
    struct file_identity identity;
};

struct listed_file *swapped_file_at(size_t index);

/* The index of the mapping's swap file, or -1 if the mapping is not swapped. */
int swapped_file_of(const struct mapping *mapping);

/* Lists the file that `fd` names. Its index, or -1. */
int swapped_file_list(long fd);

bool anything_was_swapped(void);

/* Never wrongly false. It can be wrongly true, since glibc unmaps memory without telling us. */
bool may_be_swapped(const void *start, uint64_t bytes);

static inline bool anything_may_be_swapped(void)
{
    return may_be_swapped(NULL, PTRDIFF_MAX);
}

/* Swapped memory has come to new addresses, so anything may be swapped until the next pause. */
void swapped_ranges_forget(void);

/* Whose file a private mapping is of. These serve where /proc can't be read. */
enum file_owner { OWNER_PROGRAM, OWNER_SWAP, OWNER_UNKNOWN };
enum file_owner swapped_owner_at(uintptr_t address);

/* Any private mapping of a file in this range is now the owner's. */
void swapped_note_owner(const void *start, uint64_t bytes, enum file_owner owner);

/* Whether any swapped memory may ever have been executable. */
void swapped_note_code(void);
bool swapped_may_be_code(void);

/* Inside a pause, before any page is replaced. Each pair is a start and an end, in order. */
void swapped_ranges_set(const struct keyed *ranges, size_t count);

/*
 * A wrapper marks its range busy from before it asks may_be_swapped() until its system call has
 * returned. The helper leaves that range alone, so the answer stays true even across a pause.
 */
size_t busy_begin(const void *start, uint64_t bytes);
void busy_end(size_t mark);
bool is_busy(uintptr_t start, uintptr_t end);

void swapped_after_fork_in_child(void);

#endif
