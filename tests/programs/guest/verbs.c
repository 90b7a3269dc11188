/* Stands in for an RDMA library: it prints each range that it hears madvise() give up. */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

#include <unistd.h>

int madvise(void *start, size_t bytes, int advice)
{
    if (advice == MADV_DONTNEED)
        dprintf(STDOUT_FILENO, "heard %p %zu\n", start, bytes);
    return ((__typeof__(madvise) *)dlsym(RTLD_NEXT, "madvise"))(start, bytes, advice);
}
