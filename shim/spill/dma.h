/*
 * Direct memory access (DMA) by a network card or a GPU. A library such as UCX registers a buffer
 * with the device, which pins its pages, and keeps the registration for the next message. It drops
 * the registration only when it hears libc's madvise() or munmap() for those addresses.
 *
 * Such libraries are found in /proc/self/maps. The loader is not asked, since a thread that frees
 * memory may hold a lock that another is waiting for inside the loader.
 */
#ifndef SPILLWAY_SPILL_DMA_H
#define SPILLWAY_SPILL_DMA_H

#include <stdbool.h>
#include <stddef.h>

/* The name of such a library or device, if the path of a mapping is one; or NULL. */
const char *dma_library_in(const char *path);

/* The program is about to load a library. */
void dma_expect_library(void);

/*
 * Searches if a library may have come, and warns the first time that it finds one. It is called
 * only once something has spilled, and never under a lock.
 */
void dma_look(void);

/* The same once in a while, for libraries that came past our dlopen(). One thread only. */
void dma_look_now_and_then(void);

/* True if such a library or any pinned page has been seen, or if a library awaits a search. */
bool dma_is_possible(void);

/* Lets those libraries hear that the pages no longer belong to an allocation. */
void dma_announce_free(char *start, size_t bytes);

/* Whether this thread's madvise() at `start` is that announcement, and not the program's advice. */
bool dma_is_announcing(const void *start);

#endif
