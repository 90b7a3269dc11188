/*
 * What a program can set on its pages: protections, locks and advice. The heap unmaps a large block
 * when it is freed, and they go with it. A pool stays mapped, so there they have to be undone.
 */
#ifndef SPILLWAY_ALLOC_ATTRIBUTES_H
#define SPILLWAY_ALLOC_ATTRIBUTES_H

#include <stdbool.h>
#include <stddef.h>

/* The program gave advice that the kernel remembers, such as MADV_DONTDUMP, on spilled memory. */
void attributes_note_advice(void);

/* False if the pages can't be made ordinary memory again. Nobody else may then be given them. */
bool attributes_reset(char *start, size_t bytes);

#endif
