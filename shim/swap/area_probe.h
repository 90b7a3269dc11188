/*
 * Finds out about an area without /proc, for a process that has no free descriptor or has left its
 * root folder. It makes calls that have to fail, and goes by how they do.
 */
#ifndef SPILLWAY_SWAP_AREA_PROBE_H
#define SPILLWAY_SWAP_AREA_PROBE_H

#include <stdbool.h>
#include <stdint.h>

enum area_kind { AREA_HOLE, AREA_ANONYMOUS, AREA_PRIVATE_FILE, AREA_SHARED, AREA_UNKNOWN };

struct probed_area {
    enum area_kind kind;
    uintptr_t end;
    int protection; /* of private memory, and without PROT_EXEC */
};

/* The area at `start`, as far as `end`. Both are the addresses of pages. */
struct probed_area area_probe(uintptr_t start, uintptr_t end);

/* Has the kernel add 0 to the word, atomically. False if it can't be written. */
bool word_rewrite(uintptr_t address);

#endif
