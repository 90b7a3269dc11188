/*
 * Things that only have the names of routines. Built as a library, it has three of MKL's names: two
 * functions and a variable. Built with -DPROGRAM, it has Fortran names, whose trials exit, crash
 * and write to a file.
 */
#include <stdio.h>
#include <stdlib.h>

double dgemm(double x, double y);
long DGEMM(long a, long b);
int count(void);

#if defined(LIBRARY)
int SGEMM = 3;

int count(void)
{
    return SGEMM++;
}

double dgemm(double x, double y)
{
    return x * y;
}

long DGEMM(long a, long b)
{
    return a + 2 * b;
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
NAMESAKE(dsymm_, (void)fopen("trace", "w"))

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
        printf("%g %ld %d\n", dgemm(2, 3), DGEMM(1, 2), count());
    return 0;
}
#endif
