/* A pool is one spill file, mapped whole until fork() freezes it. Regions are carved from it. */
#ifndef SPILLWAY_SPILL_POOL_H
#define SPILLWAY_SPILL_POOL_H

#include "planner/placement/suballocator.h"
#include "shim/spill/chunk.h"
#include "shim/spill/spill_file.h"

#include <stdatomic.h>

#define POOLS_MOST 64
#define POOLS_EXHAUSTED (-1)

enum pool_use {
    POOL_FOR_SMALL,  /* regions share chunks; the disk space is kept for the next ones */
    POOL_FOR_LARGE,  /* regions own their chunks, and give the space back */
    POOL_FOR_STATIC, /* one region, at the address of a module's static arrays */
    POOL_FOR_OVERLAY /* regions lie over blocks of the heap: see shim/alloc/overlay.h */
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
    /* The rest belongs to regions.c, under its lock. */
    struct suballocator space;
    size_t disk;
    uint64_t disk_bytes;
    uint64_t live_bytes; /* in its regions */
    enum pool_use use;
    bool keeps_space;  /* its first `disk_bytes` stay reserved, whatever is freed */
    bool sealed;       /* it takes no new regions */
    bool has_leftover; /* free space may hold old data */
};

/* These take no lock. A pool that is retired or destroyed has no bytes. */
size_t pool_count(void);
struct pool *pool_at(size_t index);

/* NULL once that pool is retired. */
struct pool *pool_numbered(uint32_t number);

/*
 * A pool to which a page of the range belongs. Other pages of it may lie outside the pool, as the
 * ends of a static array do, or be ceded (shim/spill/page_marks.h).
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

/* Maps the pool's file over some of the pool's addresses. `sharing` is MAP_SHARED or MAP_PRIVATE.
 */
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

#endif
