/*
 * The tracer is preloaded into a plain run, and serves its large allocations from the arena.
 *
 *   TRACER_FILE            the trace, which must not exist yet
 *   TRACER_UNIT_BYTES      a multiple of the page size
 *   TRACER_OPEN_UNITS      how many stay accessible. Fewer show more uses, and take longer
 *   TRACER_SMALLEST_BYTES  smaller allocations are not traced. The default is 1 MiB
 *
 * It follows one process. A system call that is given a closed unit fails with EFAULT, and only
 * read and fread are protected from that.
 */
#include "tools/bench/floor/arena.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* One instruction may need several units at once, and would never finish with fewer. */
enum { FEWEST_OPEN_UNITS = 4, DEFAULT_SMALLEST_BYTES = 1 << 20 };

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *block);

static size_t smallest_bytes = SIZE_MAX; /* nothing is traced before the start */
static size_t page_bytes;

static size_t setting(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    if (!text)
        return otherwise;
    char *end = NULL;
    const size_t value = strtoul(text, &end, 10);
    if (end == text || *end != '\0' || value > UINT32_MAX)
        tracer_fail("a TRACER_ variable is not a whole number below 2^32.");
    return value;
}

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("TRACER_FILE");
    const size_t unit_bytes = setting("TRACER_UNIT_BYTES", 0);
    const size_t open_units = setting("TRACER_OPEN_UNITS", 0);
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    if (!path || unit_bytes == 0 || unit_bytes % page_bytes != 0 || open_units < FEWEST_OPEN_UNITS)
        tracer_fail("set TRACER_FILE, TRACER_UNIT_BYTES to whole pages, and TRACER_OPEN_UNITS to 4 "
                    "or more.");
    arena_start(path, unit_bytes, open_units);
    const struct sigaction action = {.sa_sigaction = arena_on_fault, .sa_flags = SA_SIGINFO};
    NEXT(sigaction)(SIGSEGV, &action, NULL);
    smallest_bytes = setting("TRACER_SMALLEST_BYTES", DEFAULT_SMALLEST_BYTES);
}

__attribute__((destructor)) static void finish(void)
{
    arena_finish();
}

/* libc refuses the sizes that no allocation can have. */
static bool is_traced(size_t bytes)
{
    return bytes >= smallest_bytes && bytes <= PTRDIFF_MAX;
}

void *malloc(size_t bytes)
{
    return is_traced(bytes) ? arena_take(bytes, _Alignof(max_align_t)) : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || !is_traced(bytes))
        return __libc_calloc(count, size);
    return arena_take(bytes, _Alignof(max_align_t));
}

void *memalign(size_t alignment, size_t bytes)
{
    if (!is_traced(bytes) || alignment == 0 || page_bytes % alignment != 0)
        return __libc_memalign(alignment, bytes);
    return arena_take(bytes, alignment);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return memalign(alignment, bytes);
}

int posix_memalign(void **result, size_t alignment, size_t bytes)
{
    void *block = memalign(alignment, bytes);
    if (!block)
        return errno;
    *result = block;
    return 0;
}

void free(void *block)
{
    if (arena_holds(block))
        arena_release(block);
    else
        __libc_free(block);
}

/* A block that grows is copied, so the trace has uses that glibc's mremap would have saved. */
void *realloc(void *block, size_t bytes)
{
    if (!block)
        return malloc(bytes);
    if (!arena_holds(block) && !is_traced(bytes))
        return __libc_realloc(block, bytes);
    const size_t old_bytes = arena_holds(block) ? arena_size_of(block) : malloc_usable_size(block);
    if (bytes <= old_bytes)
        return block;
    void *larger = malloc(bytes);
    if (larger) {
        memcpy(larger, block, old_bytes);
        free(block);
    }
    return larger;
}

/* R and Fortran would replace the handler with one that reports a crash. */
int sigaction(int number, const struct sigaction *action, struct sigaction *previous)
{
    return NEXT(sigaction)(number, number == SIGSEGV ? NULL : action, previous);
}

sighandler_t signal(int number, sighandler_t handler)
{
    return number == SIGSEGV ? SIG_DFL : NEXT(signal)(number, handler);
}

static void *bounce_buffer(size_t bytes)
{
    void *buffer = __libc_malloc(bytes);
    if (!buffer)
        tracer_fail("there is no memory to read through.");
    return buffer;
}

ssize_t read(int fd, void *destination, size_t bytes)
{
    if (!arena_holds(destination))
        return NEXT(read)(fd, destination, bytes);
    void *buffer = bounce_buffer(bytes);
    const ssize_t got = NEXT(read)(fd, buffer, bytes);
    if (got > 0)
        memcpy(destination, buffer, (size_t)got);
    __libc_free(buffer);
    return got;
}

size_t fread(void *destination, size_t size, size_t count, FILE *stream)
{
    if (!arena_holds(destination))
        return NEXT(fread)(destination, size, count, stream);
    void *buffer = bounce_buffer(size * count);
    const size_t got = NEXT(fread)(buffer, size, count, stream);
    memcpy(destination, buffer, got * size);
    __libc_free(buffer);
    return got;
}
