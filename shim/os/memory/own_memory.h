/*
 * Which mappings are ours, so that the program's mlockall() neither counts nor fills them. The
 * wrappers of mmap() keep the list. Nothing here takes a lock.
 */
#ifndef SPILLWAY_OS_OWN_MEMORY_H
#define SPILLWAY_OS_OWN_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct address_range {
    uintptr_t start;
    uintptr_t end;
};

/* A mapping that finds no place in the list passes for the program's. */
void own_memory_add(const void *start, size_t bytes);

/* Strikes off every mapping that the range touches. */
void own_memory_forget(const void *start, size_t bytes);

/* The lowest of ours that ends after the address, this library included. It is empty, and at the
 * highest address, if there is none. */
struct address_range own_memory_after(uintptr_t address);

/* Whether the program has asked for all its new mappings to be locked. */
void future_memory_set_locked(bool is_locked);
bool future_memory_is_locked(void);

#endif
