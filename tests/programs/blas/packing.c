/* packing M N K: prints how many bytes of memory one dgemm makes the BLAS take. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static long anonymous_bytes(void)
{
    char line[128];
    long kib = 0;
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    if (!file)
        err(1, "smaps_rollup");
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "Anonymous:", 10) == 0)
            kib = strtol(line + 10, NULL, 10);
    fclose(file);
    return kib * 1024;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: packing M N K");
    const int m = (int)strtol(argv[1], NULL, 10), n = (int)strtol(argv[2], NULL, 10),
              k = (int)strtol(argv[3], NULL, 10);
    const size_t bytes = ((size_t)m * k + (size_t)k * n + (size_t)m * n) * sizeof(double);
    double *a = malloc(bytes);
    if (!a)
        err(1, "malloc");
    memset(a, 0x3f, bytes);
    double *b = a + (size_t)m * k, *c = b + (size_t)k * n;
    const long before = anonymous_bytes();
    dgemm_("N", "N", &m, &n, &k, &(double){1}, a, &m, b, &k, &(double){1}, c, &m);
    printf("%ld\n", anonymous_bytes() - before);
    free(a);
    return 0;
}
