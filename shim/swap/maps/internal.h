/* What the files of shim/swap/maps share. Nothing outside the folder may include this. */
#ifndef SPILLWAY_SWAP_MAPS_INTERNAL_H
#define SPILLWAY_SWAP_MAPS_INTERNAL_H

#include "shim/swap/maps/maps.h"

/* ---- mapping_probe.c ---- */
/*
 * Finds out about a mapping without /proc, for a process that has no free descriptor or has left
 * its root folder. It makes calls that have to fail, and goes by how they do.
 */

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

#endif
