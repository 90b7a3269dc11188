/* The linker sends the library's calls of a wrapped function here: see tests/injector.mk. */
#ifndef SPILLWAY_TESTS_INJECTOR_WRAP_H
#define SPILLWAY_TESTS_INJECTOR_WRAP_H

/* Declares both names with the function's own type, so that a wrapper can't drift from it. */
#define WRAPS(function) extern __typeof__(function) __real_##function, __wrap_##function

#endif
