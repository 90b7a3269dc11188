/*
 * Direct memory access (DMA) by a network card or a GPU. A library such as UCX registers a buffer
 * with the device, which pins its pages, and keeps the registration for the next message. It drops
 * the registration only when it hears libc's madvise() or munmap() for those addresses.
 *
 * These ask the loader, so they are never called under a lock.
 */
#ifndef SPILLWAY_MEMORY_DMA_H
#define SPILLWAY_MEMORY_DMA_H

#include <stdbool.h>
#include <stddef.h>

/*
 * True from the time that such a library is seen, or that the kernel counts pinned pages. It is
 * asked only once something has spilled, and warns the first time that the answer is yes.
 */
bool dma_is_possible(void);

/* Lets those libraries hear that the pages no longer belong to an allocation. */
void dma_announce_free(char *start, size_t bytes);

/* Whether this thread's madvise() at `start` is that announcement, and not the program's advice. */
bool dma_is_announcing(const void *start);

#endif
