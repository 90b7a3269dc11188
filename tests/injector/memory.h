/* Refuses a blocked call its workspace, its heap and its thread. */
#ifndef SPILLWAY_TESTS_INJECTOR_MEMORY_H
#define SPILLWAY_TESTS_INJECTOR_MEMORY_H

#include <stdbool.h>

/* The library reaches the heap through pointers, which the linker can't wrap. */
void watch_heap(void);

/* Whether this madvise() is to fail. */
bool refuses_advice(long advice);

#endif
