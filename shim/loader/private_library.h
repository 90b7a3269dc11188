/* Loads a library that stands beside another of its kind, without the two mixing. */
#ifndef SPILLWAY_LOADER_PRIVATE_LIBRARY_H
#define SPILLWAY_LOADER_PRIVATE_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>

struct private_library {
    void *handle;        /* NULL if it could not be loaded, and then dlerror() says why */
    size_t first_object; /* the objects that came in with it, as places in the loader's list */
    size_t end_object;
};

/*
 * With `has_rival`, the library's references go to itself and its dependencies first, except those
 * to what we export. Two builds of OpenBLAS, for example, share thousands of inner names.
 */
struct private_library private_library_open(const char *name, bool has_rival);

/* Sends its references to `name` to `address` instead. */
void private_library_rebind(const struct private_library *library, const char *name, void *address);

#endif
