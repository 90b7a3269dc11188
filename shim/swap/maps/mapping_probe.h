/*
 * Finds out about a mapping without /proc, for a process that has no free descriptor or has left
 * its root folder. It makes calls that have to fail, and goes by how they do.
 */
#ifndef SPILLWAY_SWAP_MAPPING_PROBE_H
#define SPILLWAY_SWAP_MAPPING_PROBE_H

#include <stdbool.h>
#include <stdint.h>

enum mapping_kind {
    MAPPING_HOLE,
    MAPPING_ANONYMOUS,
    MAPPING_PRIVATE_FILE,
    MAPPING_SHARED,
    MAPPING_UNKNOWN
};

struct probed_mapping {
    enum mapping_kind kind;
    uintptr_t end;
    int protection; /* of private memory, and without PROT_EXEC */
};

/* The mapping at `start`, as far as `end`. Both are the addresses of pages. */
struct probed_mapping mapping_probe(uintptr_t start, uintptr_t end);

/* Has the kernel add 0 to the word, atomically. False if it can't be written. */
bool word_rewrite(uintptr_t address);

#endif
