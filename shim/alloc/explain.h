/* What the user is told about placement. Naming a site asks the loader: never under a lock. */
#ifndef SPILLWAY_ALLOC_EXPLAIN_H
#define SPILLWAY_ALLOC_EXPLAIN_H

#include "shim/budget/budget.h"
#include "shim/spill/disks.h"

/* With verbose set: why the bytes went to disk. */
void explain_spill(uint64_t bytes, uint32_t site, const struct admission *admission);

/* The bytes fit nowhere. `tries` says that the heap is asked all the same. */
void explain_full(uint64_t bytes, uint32_t site, const struct admission *admission,
                  const struct disk_search *search, bool tries);

#endif
