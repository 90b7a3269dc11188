/*
 * ASan, TSan, MSan and LSan replace the allocator, lay out the address space, and watch every call
 * into libc, ours too. So we withdraw from a program that has one, before anything is done.
 */
#ifndef SPILLWAY_OS_SANITIZER_H
#define SPILLWAY_OS_SANITIZER_H

#include <stdbool.h>

/* It calls nothing, and so is safe before the sanitizer has started. */
static inline bool sanitizer_is_present(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return false; /* this build is the one that is being checked */
#else
    extern __attribute__((weak, visibility("default"))) const char __sanitizer_get_allocated_size[];
    // cppcheck-suppress knownConditionTrueFalse ; it is weak
    return __sanitizer_get_allocated_size != 0;
#endif
}

#endif
