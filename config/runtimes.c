#include "config/config.h"

#include <string.h>

enum match { IS, STARTS, CONTAINS };

static const struct {
    enum match match;
    char text[20]; /* not a pointer, which every process would have to relocate */
    unsigned traits;
} marks[] = {
    /* C, and allocators that stand in for its own */
    {STARTS, "libc.so", LIBRARY_ALLOCATES_FOR_CALLER},
    {STARTS, "ld-linux", LIBRARY_ALLOCATES_FOR_CALLER},
    {STARTS, "libjemalloc", LIBRARY_ALLOCATES_FOR_CALLER},
    {STARTS, "libtcmalloc", LIBRARY_ALLOCATES_FOR_CALLER},
    {STARTS, "/usr/include/", PATH_ALLOCATES_FOR_CALLER},
    /* C++ */
    {STARTS, "libstdc++", LIBRARY_ALLOCATES_FOR_CALLER},
    {STARTS, "libc++", LIBRARY_ALLOCATES_FOR_CALLER},
    {STARTS, "std::", FUNCTION_ALLOCATES_FOR_CALLER},
    {STARTS, "__gnu_cxx::", FUNCTION_ALLOCATES_FOR_CALLER},
    {STARTS, "Eigen::", FUNCTION_ALLOCATES_FOR_CALLER},
    {STARTS, "operator new", FUNCTION_ALLOCATES_FOR_CALLER},
    {CONTAINS, "::operator new", FUNCTION_ALLOCATES_FOR_CALLER},
    {CONTAINS, "/include/c++/", PATH_ALLOCATES_FOR_CALLER},
    /* Fortran */
    {STARTS, "libgfortran", LIBRARY_ALLOCATES_FOR_CALLER | LIBRARY_PUTS_ARRAYS_ON_STACK},
    {STARTS, "libifcore", LIBRARY_ALLOCATES_FOR_CALLER | LIBRARY_PUTS_ARRAYS_ON_STACK},
    {STARTS, "libflang", LIBRARY_ALLOCATES_FOR_CALLER | LIBRARY_PUTS_ARRAYS_ON_STACK},
    /* OpenMP */
    {STARTS, "libgomp", LIBRARY_ALLOCATES_FOR_CALLER},
    /* Python, whose frames shim/record/script reads */
    {STARTS, "python", LIBRARY_IS_INTERPRETER},
    {STARTS, "libpython", LIBRARY_IS_INTERPRETER},
    {STARTS, "PyMem_", FUNCTION_ALLOCATES_FOR_CALLER},
    {STARTS, "PyDataMem_", FUNCTION_ALLOCATES_FOR_CALLER},
    {CONTAINS, "/site-packages/", PATH_IS_INSTALLED},
    {CONTAINS, "/dist-packages/", PATH_IS_INSTALLED},
    {CONTAINS, "/lib/python3", PATH_IS_INSTALLED},
    {CONTAINS, "/lib64/python3", PATH_IS_INSTALLED},
    {CONTAINS, "-packages/", PATH_ALLOCATES_UNLOCKED},
    /* R, whose frames shim/record/script reads */
    {IS, "libR.so", LIBRARY_IS_INTERPRETER},
    {STARTS, "Rf_alloc", FUNCTION_ALLOCATES_FOR_CALLER},
    {IS, "R_alloc", FUNCTION_ALLOCATES_FOR_CALLER},
    {CONTAINS, "/R/library/", PATH_IS_INSTALLED},
    {CONTAINS, "/site-library/", PATH_IS_INSTALLED},
};

static bool matches(const char *name, enum match match, const char *text)
{
    if (match == CONTAINS)
        return strstr(name, text) != NULL;
    return (match == IS ? strcmp(name, text) : strncmp(name, text, strlen(text))) == 0;
}

bool runtime_has(enum runtime_trait trait, const char *name)
{
    for (size_t i = 0; i < sizeof marks / sizeof *marks; i++) {
        if ((marks[i].traits & trait) && matches(name, marks[i].match, marks[i].text))
            return true;
    }
    return false;
}
