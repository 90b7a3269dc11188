/* The exits of the allocators that we know, and their stand-ins. alloc.h explains both. */
#ifndef SPILLWAY_ALLOC_STAND_INS_H
#define SPILLWAY_ALLOC_STAND_INS_H

#include "shim/alloc/alloc.h"

/* Each row has a name, what the function does, and which of its arguments is the block. */
/* clang-format off */
#define GLIBC_EXITS(X)                                                                             \
    X(__libc_free, FREES, 0) X(cfree, FREES, 0) X(__libc_realloc, REALLOCATES, 0)                  \
    X(free_sized, FREES, 0) X(free_aligned_sized, FREES, 0)

#define COMMON_EXITS(X)                                                                            \
    X(free, FREES, 0) X(realloc, REALLOCATES, 0) X(malloc_usable_size, MEASURES, 0)                \
    X(reallocarray, MOVES, 0) X(reallocf, MOVES_OR_FREES, 0) X(reallocarr, MOVES_POINTER, 0)       \
    X(__libc_cfree, FREES, 0) X(vfree, FREES, 0) X(malloc_size, MEASURES, 0)

#define DELETE_EXITS(X, delete)                                                                    \
    X(delete, FREES, 0) X(delete##m, FREES, 0) X(delete##RKSt9nothrow_t, FREES, 0)                 \
    X(delete##St11align_val_t, FREES, 0) X(delete##mSt11align_val_t, FREES, 0)                     \
    X(delete##St11align_val_tRKSt9nothrow_t, FREES, 0)

#define JEMALLOC_EXITS(X)                                                                          \
    X(dallocx, FREES, 0) X(sdallocx, FREES, 0) X(sallocx, MEASURES, 0)                             \
    X(rallocx, REALLOCATES_WITH_FLAGS, 0) X(xallocx, EXTENDS, 0)

#define TCMALLOC_DELETE_EXITS(X, delete)                                                           \
    X(delete, FREES, 0) X(delete##_sized, FREES, 0) X(delete##_nothrow, FREES, 0)                  \
    X(delete##_aligned, FREES, 0) X(delete##_sized_aligned, FREES, 0)                              \
    X(delete##_aligned_nothrow, FREES, 0)

#define TCMALLOC_EXITS(X)                                                                          \
    X(tc_free, FREES, 0) X(tc_cfree, FREES, 0) X(tc_free_sized, FREES, 0)                          \
    X(tc_free_aligned_sized, FREES, 0) X(tc_realloc, REALLOCATES, 0)                               \
    X(tc_malloc_size, MEASURES, 0) X(MallocExtension_GetAllocatedSize, MEASURES, 0)                \
    X(_ZN22TCMallocImplementation16GetAllocatedSizeEPKv, MEASURES, 1)                              \
    TCMALLOC_DELETE_EXITS(X, tc_delete) TCMALLOC_DELETE_EXITS(X, tc_deletearray)

#define MIMALLOC_RESIZING_EXITS(X, prefix, at)                                                     \
    X(prefix##reallocn, MOVES, at) X(prefix##reallocf, MOVES_OR_FREES, at)                         \
    X(prefix##realloc_aligned, MOVES, at) X(prefix##realloc_aligned_at, MOVES, at)                 \
    X(prefix##rezalloc, MOVES, at) X(prefix##rezalloc_aligned, MOVES, at)                          \
    X(prefix##rezalloc_aligned_at, MOVES, at) X(prefix##recalloc, MOVES, at)                       \
    X(prefix##recalloc_aligned, MOVES, at) X(prefix##recalloc_aligned_at, MOVES, at)

#define MIMALLOC_EXITS(X)                                                                          \
    X(mi_free, FREES, 0) X(mi_cfree, FREES, 0) X(mi_free_size, FREES, 0)                           \
    X(mi_free_aligned, FREES, 0) X(mi_free_size_aligned, FREES, 0)                                 \
    X(mi_usable_size, MEASURES, 0) X(mi_malloc_size, MEASURES, 0)                                  \
    X(mi_malloc_usable_size, MEASURES, 0) X(mi_expand, EXPANDS, 0) X(mi__expand, EXPANDS, 0)       \
    X(mi_realloc, REALLOCATES, 0) X(mi_heap_realloc, MOVES, 1) X(mi_reallocarray, MOVES, 0)        \
    X(mi_reallocarr, MOVES_POINTER, 0) X(mi_new_realloc, MOVES, 0) X(mi_new_reallocn, MOVES, 0)    \
    X(mi_aligned_recalloc, MOVES, 0) X(mi_aligned_offset_recalloc, MOVES, 0)                       \
    MIMALLOC_RESIZING_EXITS(X, mi_, 0) MIMALLOC_RESIZING_EXITS(X, mi_heap_, 1)

#define TBB_EXITS(X)                                                                               \
    X(scalable_free, FREES, 0) X(scalable_aligned_free, FREES, 0) X(scalable_msize, MEASURES, 0)   \
    X(scalable_realloc, REALLOCATES, 0) X(scalable_aligned_realloc, MOVES, 0)

#define EVERY_EXIT(X)                                                                              \
    GLIBC_EXITS(X) COMMON_EXITS(X) DELETE_EXITS(X, _ZdlPv) DELETE_EXITS(X, _ZdaPv)                 \
    JEMALLOC_EXITS(X) TCMALLOC_EXITS(X) MIMALLOC_EXITS(X) TBB_EXITS(X)
/* clang-format on */

#define NUMBER_EXIT(name, ...) EXIT_##name,
enum { EVERY_EXIT(NUMBER_EXIT) EXIT_COUNT };

/* No exit takes more than six words, or returns anything but a word. */
typedef uintptr_t exit_call(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e,
                            uintptr_t f);

#define DECLARE_STAND_IN(name, ...) exit_call stand_in_##name;
EVERY_EXIT(DECLARE_STAND_IN)

/* The allocator's own functions. Each is set before its stand-in can be reached. */
extern exit_call *exit_originals[EXIT_COUNT] __attribute__((visibility("hidden")));

#endif
