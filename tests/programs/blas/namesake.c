/*
 * Functions that only have the names of routines. Built as a library, it has two of MKL's names,
 * with arguments in every kind of place. Built with -DPROGRAM, it has Fortran names, whose trials
 * print, exit and crash.
 */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

double dgemm(int count, ...);
long DGESV(long a, long b, long c, long d, long e, long f, long g, long h);

#if defined(LIBRARY)
double dgemm(int count, ...)
{
    va_list numbers;
    va_start(numbers, count);
    double sum = 0;
    for (int i = 1; i <= count; i++)
        sum += i * va_arg(numbers, double);
    va_end(numbers);
    return sum;
}

long DGESV(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

/* As in ACML, where this is the routine and the other dgemm is a C function. */
void dgemm_(void);
void dgemm_(void)
{
    abort();
}
#elif defined(PROGRAM)
#define NAMESAKE(name, misbehave)                                                                  \
    void name(const char *word);                                                                   \
    __attribute__((noinline)) void name(const char *word)                                          \
    {                                                                                              \
        if (word[0] != '!')                                                                        \
            misbehave;                                                                             \
        puts(word);                                                                                \
    }
NAMESAKE(dgetrf_, exit(puts("stopped")))
NAMESAKE(dpotrf_, abort())
NAMESAKE(dsymm_, (void)fflush(NULL))

int main(void)
{
    dgetrf_("!one");
    dpotrf_("!two");
    dsymm_("!three");
    return 0;
}
#else
int main(void)
{
    for (int i = 0; i < 2; i++)
        printf("%g %ld\n", dgemm(10, 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.),
               DGESV(1, 2, 3, 4, 5, 6, 7, 8));
    return 0;
}
#endif
