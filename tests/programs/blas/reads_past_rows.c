/*
 * Stands before the library's zgemv, which in OpenBLAS can read one entry past the end of x. It
 * ends the program if x lies in a mapping of Spillway's that this entry does not.
 */
#include "shim/blas/abi/words.h"

#include <dlfcn.h>
#include <err.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { TRANS = 0, M = 1, N = 2, X = 6, INCX = 7, ENTRY_BYTES = 16, MAPPINGS_MOST = 256 };

static struct mapping {
    char *_Atomic start;
    char *end;
} mappings[MAPPINGS_MOST];

void *mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    char *start = (char *)syscall(SYS_mmap, address, bytes, protection, flags, fd, offset);
    const bool is_spillways = (flags & MAP_NORESERVE) && fd < 0 && start != MAP_FAILED;
    for (size_t i = 0; is_spillways && i < MAPPINGS_MOST; i++) {
        if (atomic_compare_exchange_strong(&mappings[i].start, &(char *){NULL}, start)) {
            mappings[i].end = start + bytes;
            break;
        }
    }
    return start;
}

static struct mapping *mapping_of(const char *address)
{
    for (size_t i = 0; i < MAPPINGS_MOST; i++)
        if (mappings[i].start && mappings[i].start <= address && address < mappings[i].end)
            return &mappings[i];
    return NULL;
}

int munmap(void *start, size_t bytes)
{
    struct mapping *mapping = mapping_of(start);
    if (mapping)
        mapping->end = start;
    if (mapping && mapping->start == start)
        mapping->start = NULL;
    return (int)syscall(SYS_munmap, start, bytes);
}

void zgemv_(PARAMETERS(11, 1))
{
    const struct arguments *arguments = RECEIVED(11, 1);
    void *const *words = arguments->words;
    const long count = *(int *)words[*(char *)words[TRANS] == 'N' ? N : M];
    const long step = *(int *)words[INCX];
    const struct mapping *mapping = mapping_of(words[X]);
    if (mapping && step > 1 && (char *)words[X] + count * step * ENTRY_BYTES >= mapping->end)
        errx(1, "the entry after a row of %ld is outside its mapping", count);
    static any_function *next;
    next = next ? next : (any_function *)dlsym(RTLD_NEXT, "zgemv_");
    call_with(next, arguments);
}
