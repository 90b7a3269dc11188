#include "shim/os/memory/memory.h"

#include "shim/os/os.h"

#include <errno.h>
#include <stdalign.h>
#include <string.h>
#include <unistd.h>

/* Looking up the real functions may allocate. That is served from here, and never given back. */
static alignas(max_align_t) char arena[4096];
static size_t arena_used;
static bool searching;
static struct heap real;
static uintptr_t first_break = UINTPTR_MAX;

_Atomic enum heap_kind heap_kind;

static bool in_arena(const void *pointer)
{
    return (uintptr_t)pointer - (uintptr_t)arena < sizeof arena;
}

static void *arena_take(size_t bytes)
{
    const size_t header = alignof(max_align_t);
    const uint64_t total = add_u64(round_up(bytes, header), header);
    if (total > sizeof arena - arena_used) {
        errno = ENOMEM;
        return NULL;
    }
    char *start = arena + arena_used + header;
    memcpy(start - sizeof bytes, &bytes, sizeof bytes);
    arena_used += total;
    return start;
}

static size_t checked_usable_size(void *pointer)
{
    size_t bytes = 0;
    if (!in_arena(pointer))
        return real.usable_size(pointer);
    memcpy(&bytes, (char *)pointer - sizeof bytes, sizeof bytes);
    return bytes;
}

static void checked_free(void *pointer)
{
    if (pointer && !in_arena(pointer))
        real.free(pointer);
}

static void *checked_realloc(void *pointer, size_t bytes)
{
    if (!pointer)
        return heap.malloc(bytes);
    if (!in_arena(pointer))
        return real.realloc(pointer, bytes);
    void *moved = heap.malloc(bytes);
    return moved ? memcpy(moved, pointer, min_u64(bytes, checked_usable_size(pointer))) : NULL;
}

/* False while the search is under way. A process allocates before it has a second thread. */
static bool find_real(void)
{
    if (searching)
        return false;
    searching = true;
    const int saved_errno = errno;
    real = (struct heap){
        .malloc = function_of_libc("malloc"),
        .free = function_of_libc("free"),
        .calloc = function_of_libc("calloc"),
        .realloc = function_of_libc("realloc"),
        .memalign = function_of_libc("memalign"),
        .aligned_alloc = function_of_libc("aligned_alloc"),
        .posix_memalign = function_of_libc("posix_memalign"),
        .usable_size = function_of_libc("malloc_usable_size"),
    };
    heap = real;
    if (arena_used > 0) {
        heap.free = checked_free;
        heap.realloc = checked_realloc;
        heap.usable_size = checked_usable_size;
    }
    errno = saved_errno;
    searching = false;
    return true;
}

static void *first_malloc(size_t bytes)
{
    return find_real() ? heap.malloc(bytes) : arena_take(bytes);
}

static void first_free(void *pointer)
{
    if (find_real())
        heap.free(pointer);
}

static void *first_calloc(size_t count, size_t bytes)
{
    return find_real() ? heap.calloc(count, bytes) : arena_take(mul_u64(count, bytes));
}

static void *first_realloc(void *pointer, size_t bytes)
{
    return find_real() ? heap.realloc(pointer, bytes) : checked_realloc(pointer, bytes);
}

static void *first_memalign(size_t alignment, size_t bytes)
{
    return find_real() ? heap.memalign(alignment, bytes) : NULL;
}

static void *first_aligned_alloc(size_t alignment, size_t bytes)
{
    return find_real() ? heap.aligned_alloc(alignment, bytes) : NULL;
}

static int first_posix_memalign(void **pointer, size_t alignment, size_t bytes)
{
    return find_real() ? heap.posix_memalign(pointer, alignment, bytes) : ENOMEM;
}

static size_t first_usable_size(void *pointer)
{
    return find_real() ? heap.usable_size(pointer) : 0;
}

/* Splitting a sizeless block takes a pause, so there it pays to rule out the data segment. */
bool heap_may_remap(const void *block)
{
    if (heap_kind != HEAP_SIZELESS)
        return heap_kind != HEAP_OTHER;
    return (uintptr_t)block < first_break || (uintptr_t)block >= (uintptr_t)sbrk(0);
}

void heap_set_kind(enum heap_kind kind)
{
    if (kind == HEAP_SIZELESS)
        first_break = (uintptr_t)sbrk(0);
    heap_kind = kind;
}

const struct heap *heap_functions(void)
{
    if (!real.free)
        find_real();
    return &real;
}

uintptr_t heap_usable_size_address(void)
{
    return (uintptr_t)real.usable_size;
}

struct heap heap = {
    .malloc = first_malloc,
    .free = first_free,
    .calloc = first_calloc,
    .realloc = first_realloc,
    .memalign = first_memalign,
    .aligned_alloc = first_aligned_alloc,
    .posix_memalign = first_posix_memalign,
    .usable_size = first_usable_size,
};
