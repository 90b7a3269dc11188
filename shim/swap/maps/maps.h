/*
 * The process's mappings, and which of them are swapped. The helper writes the list of swapped
 * ranges inside a pause, as does a thread that withdraws, and the wrappers read it. Nothing here
 * calls malloc or takes a lock, so it serves the helper and the wrappers alike.
 */
#ifndef SPILLWAY_SWAP_MAPS_MAPS_H
#define SPILLWAY_SWAP_MAPS_MAPS_H

#include "planner/common/common.h"

/* ---- core_dump.c ---- */
/* Keeps swapped memory in a core dump, with no change to the process's coredump_filter. */

/*
 * For a private mapping of a file, whose first page is unchanged and which nobody else can write to
 * meanwhile. It lasts through mremap(), mprotect() and fork().
 */
void core_dump_include(uintptr_t start, uint64_t bytes, int protection);

/* ---- mapping_probe.c ---- */

/* Has the kernel add 0 to the word, atomically. False if it can't be written. */
bool word_rewrite(uintptr_t address);

/* ---- maps.c ---- */

struct file_identity {
    uint64_t device;
    uint64_t inode; /* 0 for anonymous memory */
};

struct mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    struct file_identity file;
    int protection;
    bool is_private;
    /* Only mappings_read_in_full() sets the rest. */
    uint64_t resident_bytes;
    uint64_t away_bytes; /* in the kernel's own swap */
    uint64_t anonymous_bytes;
    uint64_t shared_bytes;
    uint64_t huge_file_bytes; /* mapped as huge pages of its file */
    bool has_attributes;      /* such as a lock, which a new mapping would not have */
    bool must_stay;           /* one of those can't be given to a new mapping */
    unsigned advice;          /* those that can, for mapping_advise_alike() */
    bool reads_pages;         /* MADV_RANDOM */
    bool reads_huge_pages;    /* MADV_HUGEPAGE */
    bool grows_down;
    bool is_soft_dirty; /* every page counts as written, for a program that tracks its writes */
};

/* `name` is a path, a word such as "[heap]", or empty. False to stop. */
typedef bool mapping_visitor(const struct mapping *mapping, const char *name, void *context);

/* In order of address. False if /proc can't be read. A full read also walks the page tables. */
bool mappings_read(mapping_visitor *visit, void *context);
bool mappings_read_in_full(mapping_visitor *visit, void *context);

/* The first mapping that ends after `address`. It has no end if there is none. */
bool mapping_after(uintptr_t address, struct mapping *found);

/* Gives the mapping's advice to a mapping that is to replace part of it. */
bool mapping_advise_alike(const struct mapping *mapping, uintptr_t start, uint64_t bytes);

static inline bool is_same_file(struct file_identity a, struct file_identity b)
{
    return a.inode == b.inode && a.device == b.device;
}

/* ---- shared_memory.c ---- */

/* False for shared memory, as in /dev/shm. It may read the list of mounts. */
bool file_is_on_disk(struct file_identity file);

/* Tells the record the name of the largest piece. For our own threads, as often as they like. */
void shared_memory_name_if_due(void);

/* ---- pieces.c ---- */
/* Steps through the mappings in a range, clipped to it. The caller may change those behind it. */

struct piece {
    uintptr_t start;
    uintptr_t end;
    int protection;
    bool is_swapped;
    bool is_anonymous; /* as the program sees it */
    bool is_doubtful;  /* it may be swapped, and only /proc could tell */
};

enum { PIECES_AT_ONCE = 32 };

struct piece_walk {
    uintptr_t at;
    uintptr_t end;
    struct piece pieces[PIECES_AT_ONCE];
    size_t count;
    size_t taken;
    bool lacks_proc;
};

/* The range starts at a page, and should be marked busy. */
struct piece_walk walk_over(const void *start, size_t bytes);
bool next_piece(struct piece_walk *walk, struct piece *piece);

/* ---- swapped.c ---- */
/*
 * What the program's threads and the helper tell each other about swapped memory. A forked child
 * inherits all of it, as it does the memory.
 */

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

/* Whose file a private mapping is of. It is asked where /proc can't be read. */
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
