/* Built twice, with frames of different sizes, and loaded in turn at the same address. */
#include <stdlib.h>

#ifndef FRAME_WORDS
#define FRAME_WORDS 1
#endif

void *ALLOCATE(size_t bytes);

void *ALLOCATE(size_t bytes)
{
    void *volatile frame[FRAME_WORDS];
    frame[FRAME_WORDS - 1] = malloc(bytes);
    return frame[FRAME_WORDS - 1];
}
