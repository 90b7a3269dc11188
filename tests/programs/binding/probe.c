/*
 * Tests for a BLAS in every way, from a constructor, and multiplies if it finds one. As a program
 * it then opens the libraries that are its arguments, with RTLD_GLOBAL after a "+".
 */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum { ORDER = 200 };

__attribute__((weak)) void dgemm_(const char *, const char *, const int *, const int *, const int *,
                                  const double *, const double *, const int *, const double *,
                                  const int *, const double *, double *, const int *);
__attribute__((weak)) void cblas_sger(void), pdgetrf_(void), _gfortran_matmul_r8(void);

static void *volatile in_data = dgemm_;

static const char *look_up(void *handle)
{
    const void *address = dlsym(handle, "dgemm_");
    const char *error = dlerror();
    if (address)
        return error ? "found, with an error" : "found";
    return error && strstr(error, "dgemm_") ? "none" : "none, with no error";
}

__attribute__((constructor)) static void probe(void)
{
    static double matrices[3][ORDER * ORDER];
    const int order = ORDER;
    const double one = 1;
    printf("weak %d %d %d %d %d;", !!dgemm_, !!in_data, !!cblas_sger, !!pdgetrf_,
           !!_gfortran_matmul_r8);
    printf(" default %s;", look_up(RTLD_DEFAULT));
    printf(" next %s;", look_up(RTLD_NEXT));
    printf(" program %s\n", look_up(dlopen(NULL, RTLD_NOW)));
    if (dgemm_)
        dgemm_("N", "N", &order, &order, &order, &one, matrices[0], &order, matrices[1], &order,
               &one, matrices[2], &order);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        const int is_global = argv[i][0] == '+';
        if (!dlopen(argv[i] + is_global, RTLD_LAZY | (is_global ? RTLD_GLOBAL : 0)))
            return 1;
    }
    printf("at last %s\n", look_up(RTLD_DEFAULT));
    return 0;
}
