/* A library whose own variables and functions have names of libc's, and a program that uses it. */
int printf(const char *format, ...);

#ifdef LIBRARY

int accept = 40;
const double daemon[3] = {1, 2, 3};
int write = 7;
const double *last = &daemon[2];

#define DEFINE(name)                                                                               \
    double name(long a, long b, long c, long d, long e, long f, long g, double x)                  \
    {                                                                                              \
        return (double)(a + b + c + d + e + f + g) * x;                                            \
    }
#else
extern int accept;
extern const double daemon[3];
#define DEFINE(name) double name(long a, long b, long c, long d, long e, long f, long g, double x);
#endif

#define FUNCTIONS(X)                                                                               \
    X(clone) X(forkpty) X(ptrace) X(capset) X(unshare) X(waitid) X(ioctl) X(vmsplice) X(shmat)
FUNCTIONS(DEFINE)
#define ADD(name) +name(1, 2, 3, 4, 5, 6, 7, 0.5) // NOLINT(bugprone-macro-parentheses)

void *dlsym(void *handle, const char *name);
double step(void);

#ifdef LIBRARY
double step(void)
{
    return ++accept + ++write + *last + (dlsym(0, "accept") == &accept) FUNCTIONS(ADD);
}
#else
int main(void)
{
    const double stepped = step();
    printf("%g %d %g %g\n", stepped, accept, daemon[1], 0 FUNCTIONS(ADD));
}
#endif
