/*
 * The disk space under a pool's regions. Callers hold the lock of regions.c.
 *
 * Giving a large region's space back and taking it again costs far more than the heap's malloc()
 * and free(). So while a program keeps replacing large allocations, the chunks of a freed one stay
 * reserved and resident for a moment, and the next region takes them over. These are called spares.
 */
#ifndef SPILLWAY_ALLOC_RESERVATIONS_H
#define SPILLWAY_ALLOC_RESERVATIONS_H

#include "shim/spill/pool.h"

/*
 * Makes sure of the space under a range, taking at most `room_bytes` more of the disk. Returns 0 or
 * an errno value, and sets `zeroed` unless the range may hold old data.
 */
int reservation_take(struct pool *pool, uint64_t offset, uint64_t bytes, uint64_t room_bytes,
                     bool *zeroed);

/* The range has been freed. Its space goes back to the disk, or becomes spare. */
void reservation_give_back(struct pool *pool, uint64_t offset, uint64_t bytes);

/* Takes no lock. */
uint64_t spares_bytes(void);

/* Whether most of the spares' pages are resident, so that clearing them touches nothing new. */
bool spares_are_resident(void);

void spares_release_all(void);
void spares_release_unused(void);

#endif
