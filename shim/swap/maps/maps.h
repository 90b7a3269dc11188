/* The process's mappings. Nothing here allocates or takes a lock. */
#ifndef SPILLWAY_SWAP_MAPS_H
#define SPILLWAY_SWAP_MAPS_H

#include <stdbool.h>
#include <stdint.h>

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

/* In order of address. False if /proc can't be read. The second also walks the page tables. */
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

#endif
