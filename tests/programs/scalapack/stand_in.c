/* Small things that stand around ScaLAPACK, or in its place. A macro chooses which this is. */
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#if defined(WRAPPER) /* a profiler of one routine */
void pdgesv_(void *n, void *sides, void *a, void *ia, void *ja, void *desca, void *pivots, void *b,
             void *ib, void *jb, void *descb, void *info)
{
    __typeof__(pdgesv_) *real = (__typeof__(pdgesv_) *)dlsym(RTLD_NEXT, "pdgesv_");
    real(n, sides, a, ia, ja, desca, pivots, b, ib, jb, descb, info);
}

#elif defined(LAYER) /* one over MPI, such as a translator of ABIs, whose handles are its own */
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

int MPI_Comm_group(void *communicator, uintptr_t *group)
{
    return NEXT(MPI_Comm_group)(communicator, group);
}

int MPI_Group_translate_ranks(void *from, int count, void *ranks, void *to, void *translated)
{
    fputs("ranks through the layer\n", stderr);
    return NEXT(MPI_Group_translate_ranks)(from, count, ranks, to, translated);
}

#elif defined(STINGY) /* an allocator with no room for 173 pivots */
void *__libc_calloc(size_t count, size_t bytes);

void *calloc(size_t count, size_t bytes)
{
    return count == 173 && bytes == sizeof(int) ? NULL : __libc_calloc(count, bytes);
}

#elif defined(WIDE) /* a ScaLAPACK with 64-bit integers */
int64_t iceil_(const int64_t *dividend, const int64_t *divisor)
{
    return (*dividend + *divisor - 1) / *divisor;
}

void pdgetrf_(const int64_t *m, void *n, void *a, void *ia, void *ja, void *desca, void *pivots,
              int64_t *info)
{
    *info = n || a || ia || ja || desca || pivots ? -1 : *m;
}

#elif defined(CALLER) /* a program that uses it if it is there */
__attribute__((weak)) void pdgetrf_(const int64_t *, void *, void *, void *, void *, void *, void *,
                                    int64_t *);

int main(void)
{
    int64_t m = 42, info = 0;
    if (pdgetrf_)
        pdgetrf_(&m, NULL, NULL, NULL, NULL, NULL, NULL, &info);
    return info == m ? 0 : 1;
}
#endif
