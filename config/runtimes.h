/*
 * What we know of languages' run times, by the names of their libraries, functions and folders.
 * The rest of the code asks for a trait, and names no run time. Safe inside malloc().
 */
#ifndef SPILLWAY_CONFIG_RUNTIMES_H
#define SPILLWAY_CONFIG_RUNTIMES_H

#include <stdbool.h>

enum runtime_trait {
    /* Of the file name of a program or library. */
    LIBRARY_ALLOCATES_FOR_CALLER = 1 << 0,
    LIBRARY_IS_INTERPRETER = 1 << 1,
    LIBRARY_PUTS_ARRAYS_ON_STACK = 1 << 2, /* it catches SIGSEGV, if it runs the main program */
    /* Of a function's name. */
    FUNCTION_ALLOCATES_FOR_CALLER = 1 << 3,
    /* Of a whole path. */
    PATH_IS_INSTALLED = 1 << 4,       /* the run time's own, or a package's, and not the user's */
    PATH_ALLOCATES_UNLOCKED = 1 << 5, /* a library there may do so without the interpreter's lock */
    PATH_ALLOCATES_FOR_CALLER = 1 << 6 /* a header, whose functions are inlined */
};

bool runtime_has(enum runtime_trait trait, const char *name);

#endif
