/*
 * Where spilled data lies: folders, files, and the pools that map them. This folder owns the files
 * and the mappings. disks_lock() guards their space, and whoever works on a pool without that lock
 * first enters the pools' gate, so that fork() can't retire it meanwhile.
 */
#ifndef SPILLWAY_SPILL_SPILL_H
#define SPILLWAY_SPILL_SPILL_H

#include "planner/placement/placement.h"
#include "planner/pools/pools.h"
#include "shim/os/memory/memory.h"
#include "shim/os/os.h"
#include "shim/os/proc/proc.h"

/* ---- chunk ---- */
/*
 * What is known about the pages of spilled memory, a chunk at a time. All of it is advice: a pool
 * stays mapped while anyone is within its gate, so acting on a stale chunk costs time and never
 * data.
 */

struct pool;

enum write_progress { WRITE_PUT_OFF, WRITE_NOT_STARTED, WRITE_STARTED, WRITE_FINISHED };

struct chunk {
    struct resident_range range; /* first, so that a range leads back to its chunk */
    struct pool *pool;
    struct chunk *region; /* its region's first chunk; NULL if it is free or shared */
    struct chunk *next_leaving;
    uint32_t leaving_bytes; /* unmapped, but maybe still in the page cache */
    struct chunk_growth growth;
    uint64_t spare_since_ns;            /* 0 unless it is spare. shim/alloc keeps this */
    enum write_progress write_progress; /* while it is leaving */
    struct column_walk walk;
    /* Of the whole region, and kept in its first chunk. */
    struct read_around read_around;
    bool is_walked_backward;
};

static inline struct chunk *chunk_of(struct resident_range *range)
{
    return (struct chunk *)range;
}

/* Where a run of pages lies in its chunk. */
static inline uint64_t run_offset(struct page_run run)
{
    return (uint64_t)run.first * page_bytes();
}

static inline uint64_t run_bytes(struct page_run run)
{
    return (uint64_t)(run.end - run.first) * page_bytes();
}

/* ---- folders.c ---- */
/* The folders that spill files may go to, in the order that they are tried. */

#define FOLDERS_NAMED_MOST 16
#define FOLDERS_DEFAULT_MOST 4
#define FOLDERS_MOST (FOLDERS_NAMED_MOST + FOLDERS_DEFAULT_MOST)

/* In the order that the default folders are preferred. */
enum folder_kind { FOLDER_LOCAL, FOLDER_COPY_ON_WRITE, FOLDER_NETWORK, FOLDER_MEMORY };

struct folder {
    char path[PATH_MAX];
    enum folder_kind kind;
    dev_t device;
    bool is_named;        /* by the user, and so used whatever its kind */
    const char *unusable; /* the reason, or NULL */
};

struct folders {
    size_t count;
    struct folder list[FOLDERS_MOST];
    const char *left_out; /* the end of `dirs` that the list had no room for */
};

/* `dirs` is the option. Folders that it names are used as given; empty means the defaults. */
void folders_find(const char *dirs, struct folders *folders);

/* Whether space in this folder can be promised, as it must be before a file is mapped shared. */
bool folder_can_reserve(const char *path);

/* What a user should know before spilling there, or NULL. */
const char *folder_warning(const struct folder *folder);

/* Free to this user, now; 0 if it can't be read. */
uint64_t folder_free_bytes(const struct folder *folder);

/* ---- disks.c ---- */
/* The spill folders, and how much more each may take. Callers hold disks_lock(). */

/* One attempt to find space: what each folder offered, and why any was passed over. */
struct disk_search {
    uint64_t free_bytes[FOLDERS_MOST];
    uint64_t room_bytes[FOLDERS_MOST];
    const char *refusals[FOLDERS_MOST];
    uint64_t used_bytes;      /* by all pools */
    bool has_folder_for_swap; /* one that refuses pools, but takes swapped memory */
};

/* It also guards the space in every pool. It is held over reservations, which can be slow. */
void disks_lock(void);
bool disks_try_lock(void);
void disks_unlock(void);

/* What the folders offer to pools; or to the swap, which may use some that pools may not. */
struct disk_search disks_survey(void);
struct disk_search disks_survey_for_swap(void);

/* Takes a fork's copies so far from what spill_limit leaves. The free space shows them already. */
void disks_count_copies(struct disk_search *search, uint64_t copied_bytes);

bool disks_all_have_room(const struct disk_search *search, uint64_t bytes);

/* The best folder with room that has not refused. False if there is none. */
bool disks_choose(const struct disk_search *search, uint64_t bytes, size_t *disk);

/* What swap files hold in a folder. It counts against the room there, and against spill_limit. */
void disks_set_swap_use(size_t disk, uint64_t bytes);

/* Needs no lock for the disk of a pool, since a folder keeps its place and its path. */
const char *disks_path(size_t disk);

/* Says, the first time, where spilled data goes and what is wrong with that place. */
void disks_note_use(size_t disk);

/* A line for each folder. Needs no lock. */
void disks_explain(const struct disk_search *search, struct text *text);

/* ---- dma.c ---- */
/*
 * Direct memory access (DMA) by a network card or a GPU. A library such as UCX registers a buffer
 * with the device, which pins its pages, and keeps the registration for the next message. It drops
 * the registration only when it hears libc's madvise() or munmap() for those addresses.
 *
 * Such libraries are found in /proc/self/maps. The loader is not asked, since a thread that frees
 * memory may hold a lock that another is waiting for inside the loader.
 */

/* The program is about to load a library. */
void dma_expect_library(void);

/* io_uring is about to pin pages. Those have left their pools, so they call for no warning. */
void dma_expect_fixed_buffers(void);

/*
 * Searches if a library may have come, and warns the first time that it finds a device in use. It
 * is called only once something has spilled, and never under a lock.
 */
void dma_look(void);

/* The same once in a while, for devices, and libraries past our dlopen(). One thread only. */
void dma_look_now_and_then(void);

/* True if such a library or any pinned page has been seen, or if a library awaits a search. */
bool dma_is_possible(void);

/* Lets those libraries hear that the pages no longer belong to an allocation. */
void dma_announce_free(char *start, size_t bytes);

/* Whether this thread's madvise() at `start` is that announcement, and not the program's advice. */
bool dma_is_announcing(const void *start);

/* ---- spill_file.c ---- */
/* An unlinked file that backs spilled memory. A result of type int is 0 or an errno value. */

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

/* ---- pool.c ---- */
/* A pool is one spill file, mapped whole until fork() freezes it. Regions are carved from it. */

#define POOLS_MOST 64
#define POOLS_EXHAUSTED (-1)

enum pool_use {
    POOL_FOR_SMALL,  /* regions share chunks; the disk space is kept for the next ones */
    POOL_FOR_LARGE,  /* regions own their chunks, and give the space back */
    POOL_FOR_STATIC, /* one region, at the address of a module's static arrays */
    POOL_FOR_OVERLAY /* regions lie over blocks of the heap: see shim/alloc/internal.h */
};

struct page_marks;

struct pool {
    uint32_t number; /* no other pool of this process ever has it */
    char *base;      /* a multiple of CHUNK_BYTES */
    uint64_t bytes;
    struct spill_file file;
    struct chunk *chunks;
    struct page_marks *_Atomic marks; /* NULL until it needs any */
    atomic_size_t used_chunks;        /* the most that regions ever reached */
    /* The rest belongs to shim/alloc/regions.c, under disks_lock(). */
    struct suballocator space;
    size_t disk;
    uint64_t disk_bytes;
    uint64_t live_bytes; /* in its regions */
    enum pool_use use;
    bool keeps_space;  /* its first `disk_bytes` stay reserved, whatever is freed */
    bool sealed;       /* it takes no new regions */
    bool has_leftover; /* free space may hold old data */
};

/* No look-up of a pool takes a lock. A pool that is retired or destroyed has no bytes. */
size_t pool_count(void);
struct pool *pool_at(size_t index);

/* NULL once that pool is retired. */
struct pool *pool_numbered(uint32_t number);

/*
 * A pool to which a page of the range belongs. Other pages of it may lie outside the pool, as the
 * ends of a static array do, or be ceded (`enum page_mark`).
 */
struct pool *pool_touching(const void *start, uint64_t bytes);

/* The same, but NULL if the pool has ceded any of the range, so that its file does not show it. */
struct pool *pool_backing(const void *start, uint64_t bytes);

/* Whether every page of the range belongs to one pool, so that none of it is swapped. */
bool pool_holds(const void *start, uint64_t bytes);

/*
 * One thread at a time. 0, an errno value or POOLS_EXHAUSTED. The pool is found by others once it
 * is published. If it is given a `base`, nothing is mapped yet, and all its pages start as lost.
 */
int pool_create(const char *folder, char *base, uint64_t bytes, size_t most_regions,
                struct pool **pool);
void pool_publish(struct pool *pool);

/* Only for a pool that no other thread can know of: unpublished, or in a forked child. */
void pool_destroy(struct pool *pool);

/* With the pools' gate closed. The same, but its regions stay mapped and its file stays open. */
void pool_retire(struct pool *pool);

/*
 * Explains and aborts if a write to any pool's file has failed. Takes no lock. On overlayfs asking
 * is slow, and only a `thorough` check does it.
 */
void pools_check_writes(bool thorough);

/* Maps the pool's file over some of its addresses. `sharing` is MAP_SHARED or MAP_PRIVATE. */
bool pool_map_part(const struct pool *pool, void *start, uint64_t bytes, int protection,
                   int sharing);

static inline uint64_t pool_offset(const struct pool *pool, const void *address)
{
    return (uint64_t)((const char *)address - pool->base);
}

static inline uint64_t chunk_offset(const struct chunk *chunk)
{
    return (uint64_t)(chunk - chunk->pool->chunks) * CHUNK_BYTES;
}

static inline char *chunk_address(const struct chunk *chunk)
{
    return chunk->pool->base + chunk_offset(chunk);
}

struct chunk_range {
    struct chunk *first;
    struct chunk *end;
};

/* The chunks that the bytes touch; none if they are not spilled. */
struct chunk_range chunks_under(const void *start, uint64_t bytes);

/* ---- page_marks.c ---- */
/*
 * What the program has done to single pages of a pool. Most pools have no marks at all. Marks are
 * changed under disks_lock(), and read with no lock.
 */

enum page_mark {
    /* A system call that may map over the page, or unmap it, is under way. */
    PAGE_CEDING = 1 << 0,
    /* Another mapping has replaced the pool's. It belongs to the block, and goes at free(). */
    PAGE_REPLACED = 1 << 1,
    /* It was unmapped, so whatever lies there now may be anyone's. This mark stays for good. */
    PAGE_LOST = 1 << 2,
    /* A forked child is to find zeroes there. */
    PAGE_WIPED_ON_FORK = 1 << 3,
    /* Its mapping has an attribute that only a new one is sure to lack, such as a NUMA policy. */
    PAGE_ALTERED = 1 << 4,
    /* With any of these, the page is *ceded*: its address no longer shows the pool's file. */
    PAGE_CEDED = PAGE_CEDING | PAGE_REPLACED | PAGE_LOST
};

/* Gives the pool a table of marks, if it has none. False if there is no memory for one. */
bool page_marks_prepare(struct pool *pool);

/* For a pool that has its table. Whatever part of the range lies outside the pool is ignored. */
void page_marks_change(const struct pool *pool, const void *start, uint64_t bytes, unsigned cleared,
                       unsigned set);

/* Neighbouring pages of a pool that have the same marks. */
struct pool_piece {
    char *start;
    uint64_t bytes;
    unsigned marks;
    const struct page_marks *table;
    char *end; /* of the last piece */
};

/*
 * Steps through the pages of a pool that a range touches:
 *
 *     for (struct pool_piece piece = pool_pieces(pool, start, bytes); next_piece_of_pool(&piece);)
 */
struct pool_piece pool_pieces(const struct pool *pool, const void *start, uint64_t bytes);
bool next_piece_of_pool(struct pool_piece *piece);

/* The same, but it passes over ceded pages. */
bool next_own_piece(struct pool_piece *piece);

/* The lowest piece of the range that is any pool's own, and that pool. NULL if there is none. */
struct pool *pool_first_piece(const void *start, uint64_t bytes, struct pool_piece *first);

/* Every mark that any page of the pool in the range has. */
unsigned page_marks_in(const struct pool *pool, const void *start, uint64_t bytes);

/* Those of `pages` that are not ceded. */
struct page_set own_pages_of(const struct chunk *chunk, struct page_set pages);

/* pages_advise() for the pages in the range that are not ceded. 0 or the last errno value. */
int own_pages_advise(const struct pool *pool, const void *start, uint64_t bytes, int advice);

/* ---- pool_gate.c ---- */
/*
 * A pool's pages are discarded, and its file is written, with no lock held. That would destroy data
 * once fork() has frozen the pool. So whoever acts on a pool without disks_lock() first passes this
 * *gate*, and only then looks the pool up. fork() closes the gate, and waits for all to leave.
 */

enum pool_visit {
    VISIT_BRIEF,
    VISIT_FOR_CALL /* too long for fork() to wait for */
};

/* Visits may nest. A thread's outermost one begins under no lock. A brief one holds signals. */
void pool_gate_enter(enum pool_visit visit);
void pool_gate_exit(enum pool_visit visit);

/* False, with nothing changed, if a visit goes on or another thread has closed it. */
bool pool_gate_close(enum pool_visit longest_awaited);
void pool_gate_open(void);

/* Whether this thread is within the gate, or has closed it. For use in CHECK(). */
bool pool_gate_is_ours(void);

void pool_gate_after_fork_in_child(void);

/* ---- writeback.c ---- */
/*
 * Writing a spill file's dirty pages to the disk, and what happens if that fails.
 *
 * After a failed write the kernel marks the page clean, and may drop it at any time. It reports the
 * error once, to whoever asks first about any part of the file, and does not say which page it
 * was. So no caller may ignore an error from these functions, which return 0 or an errno value.
 * `fd` comes from descriptor_get(), and they do nothing if it is -1.
 */

#define MUST_CHECK __attribute__((warn_unused_result))

/* Starts writing a range, and does not wait. */
MUST_CHECK int writeback_start(int fd, uint64_t offset, uint64_t bytes);

/* Finishes writing a range. Only if that succeeded, it drops the range from the page cache. */
MUST_CHECK int writeback_and_drop(int fd, uint64_t offset, uint64_t bytes);

/*
 * On overlayfs, writeback_start(), writeback_and_drop() and writeback_error() reach no page and
 * hear no error. This does both, through a shared mapping of the file, but costs a flush of the
 * disk's cache.
 */
MUST_CHECK int writeback_through_mapping(char *start, uint64_t bytes);

/* Starts writing a range on overlayfs too, but also drops its clean pages that are not mapped. */
void writeback_start_by_advice(int fd, uint64_t offset, uint64_t bytes);

/* For a file that holds the program's data: unless `error` is 0, explains and aborts. */
void writeback_require(int fd, int error);

#endif
