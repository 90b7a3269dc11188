/*
 * Acts as FlexiBLAS does. Its constructor opens the library BACKEND privately, and calls it by the
 * name in $FLEXIBLAS. It also answers to other libraries' names for the count of threads.
 */
#include "shim/blas/abi/words.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *backend;

__attribute__((constructor)) static void load(void)
{
    if (!(backend = dlopen(getenv("BACKEND"), RTLD_NOW | RTLD_LOCAL)))
        abort();
}

void dgemm_(PARAMETERS(13, 2))
{
    call_with((any_function *)dlsym(backend, "dgemm_"), RECEIVED(13, 2));
}

int isamax_(const int *n, const float *x, const int *step)
{
    return ((__typeof__(isamax_) *)dlsym(backend, "isamax_"))(n, x, step);
}

void flexiblas_get_version(int *major, int *minor, int *patch)
{
    *major = 3;
    *minor = 4;
    *patch = 5;
}

int flexiblas_current_backend(char *name, size_t bytes)
{
    return snprintf(name, bytes, "%s", getenv("FLEXIBLAS"));
}

int flexiblas_get_num_threads(void)
{
    int (*count)(void) = (int (*)(void))dlsym(backend, "openblas_get_num_threads");
    if (!count)
        count = (int (*)(void))dlsym(backend, "bli_thread_get_num_threads");
    return count ? count() : 1;
}

int openblas_get_num_threads(void) __attribute__((alias("flexiblas_get_num_threads")));
int MKL_Get_Max_Threads(void) __attribute__((alias("flexiblas_get_num_threads")));
