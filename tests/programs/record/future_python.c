/* Has the symbols of a Python of the version in VERSION, and nonsense for its frames. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 64 };

char PyCode_Type, PyUnicode_Type;
static uintptr_t thread[WORDS], frame[WORDS];
static void *volatile held;

const char *Py_GetVersion(void)
{
    return getenv("VERSION") ? getenv("VERSION") : "3.99.0";
}

int Py_IsInitialized(void)
{
    return 1;
}

void *PyGILState_GetThisThreadState(void)
{
    return thread;
}

void *PyThreadState_GetUnchecked(void)
{
    return thread;
}

void PyCode_Addr2Line(void)
{
    abort();
}

void PyUnicode_GetLength(void) __attribute__((alias("PyCode_Addr2Line")));
void PyUnicode_ReadChar(void) __attribute__((alias("PyCode_Addr2Line")));

int main(void)
{
    for (size_t i = 0; i < WORDS; i++) {
        thread[i] = (uintptr_t)frame;
        frame[i] = i % 2 ? (uintptr_t)frame : (uintptr_t)1 << 40; /* a loop, or nowhere */
    }
    held = malloc(4 << 20);
    memset(held, 1, 4 << 20);
}
