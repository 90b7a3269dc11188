/* A program, or its library, whose own variables and functions have names that we call in libc. */
int printf(const char *format, ...);
void *calloc(unsigned long count, unsigned long bytes);

#define VARIABLES(X) X(link) X(stat) X(signal) X(alarm) X(flock) X(access) X(open) X(mmap) X(kill)
#define FUNCTIONS(X) X(read) X(close) X(remove) X(rename) X(unlink) X(clone) X(basename) X(fcntl)

#ifdef DEFINES
int calls;
#define VARIABLE(name) int name = 1;
#define FUNCTION(name)                                                                             \
    int name(const int *value)                                                                     \
    {                                                                                              \
        calls++;                                                                                   \
        return *value;                                                                             \
    }
#else
extern int calls;
#define VARIABLE(name) extern int name; // NOLINT(bugprone-macro-parentheses)
#define FUNCTION(name) int name(const int *value);
#endif
VARIABLES(VARIABLE)
FUNCTIONS(FUNCTION)

#ifndef LIBRARY
#define ADD_VARIABLE(name) +name         // NOLINT(bugprone-macro-parentheses)
#define ADD_FUNCTION(name) +name(&value) // NOLINT(bugprone-macro-parentheses)

int main(void)
{
    enum { BYTES = 200 << 20, PAGE = 4096 };
    const int value = 10;
    volatile char *large = calloc(BYTES, 1);
    for (long i = 0; large && i < BYTES; i += PAGE)
        large[i] = 1;
    const int sum = 0 VARIABLES(ADD_VARIABLE) FUNCTIONS(ADD_FUNCTION);
    printf("%d %d\n", sum, calls);
}
#endif
